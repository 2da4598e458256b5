import copy
import gzip
import json
from pathlib import Path

import pytest
from django.core.management import call_command

from tests.releases.breaking import breaking_changes
from tests.releases.freeze import RELEASES

COMMITTED = Path(__file__).parents[2] / "docs/openapi.json"
TEAMS = "/api/v1/orgs/{org}/teams/"


@pytest.fixture(scope="module")
def document():
    return json.loads(COMMITTED.read_text())


def test_the_committed_document_is_valid_and_is_the_one_served(client, document, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")
    is_current = client.get("/api/schema/").json() == document
    assert is_current, "Run `make openapi`."


@pytest.mark.parametrize("release", [one.parent.name for one in RELEASES.glob("*/openapi.json.gz")])
def test_it_breaks_nothing_that_was_released(release, document):
    released = json.loads(gzip.decompress((RELEASES / release / "openapi.json.gz").read_bytes()))
    assert breaking_changes(released, document) == []


@pytest.mark.parametrize(
    ("change", "report"),
    [
        (lambda paths, rows: paths.pop(TEAMS), "teams/ is gone"),
        (lambda paths, rows: paths[TEAMS]["post"]["responses"].pop("201"), "201 is gone"),
        (lambda paths, rows: paths[TEAMS]["get"]["parameters"].pop(0), "cursor is gone"),
        (lambda paths, rows: rows["Team"]["properties"].pop("name"), "name is gone"),
        (lambda paths, rows: rows["Team"]["properties"]["name"].update(type="integer"), "another type"),
        (lambda paths, rows: rows["Team"]["properties"]["name"].update(nullable=True), "can now be null"),
        (lambda paths, rows: rows["Team"]["required"].remove("name"), "name is now optional"),
        (lambda paths, rows: rows["TeamRequest"]["required"].append("key"), "key is now required"),
        (lambda paths, rows: rows["TeamRequest"]["properties"]["name"].update(maxLength=9), "stricter"),
        (lambda paths, rows: rows["SeatRequest"]["properties"]["autonomy"]["enum"].pop(), "lost a value"),
        (lambda paths, rows: rows["SeatRequest"]["properties"]["autonomy"]["enum"].append("new"), ""),
        (lambda paths, rows: rows["TeamRequest"]["properties"].update(new={"type": "string"}), ""),
        (lambda paths, rows: rows["Team"]["properties"].update(new={"type": "string"}), ""),
    ],
)
def test_the_check_tells_a_break_from_an_addition(document, change, report):
    changed = copy.deepcopy(document)
    change(changed["paths"], changed["components"]["schemas"])
    found = breaking_changes(document, changed)
    assert any(report in line for line in found) if report else found == []
