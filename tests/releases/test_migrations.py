"""What 0.1.0 kept as text is read into codes and rows, and means what it meant."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.releases.freeze import RELEASES
from tests.support.installation import Installation

# Each with its code, and its run's label.
REFUSALS = {
    "": ["", "Completed"],
    "Rejected by Ann.": ["rejected", "Rejected"],
    "Rejected by Ann: Sent back by mistake.": ["rejected", "Rejected"],
    "Sent back by Ann: Be brief.": ["sent_back", "Not done"],
    "The work item no longer exists.": ["no_effect", "Not done"],
}
# Each with its scope and its cause.
STOPS = [
    ["It was restored from a backup of 1 March 2026, 09:00 UTC.", "all", "restore"],
    ["The organization is suspended.", "all", "suspension"],
    ["The organization is suspended.", "team", ""],
    ["We are checking a rule.", "all", ""],
]
DENIALS = {
    "delete_work_item is not among this seat's actions.": "not_its_action",
    "The rule “Never delete” denies it.": "",
}


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    keys = json.loads((RELEASES / "0.1.0/sample-keys.json").read_text())
    installation = Installation(tmp_path_factory.mktemp("upgrade"), fresh=True, **keys)
    cases = {
        "refusals": list(REFUSALS),
        "stops": [[reason, scope] for reason, scope, _ in STOPS],
        "denials": list(DENIALS),
    }
    try:
        done = subprocess.run(
            [sys.executable, "-m", "tests.releases.upgrading"],
            input=json.dumps(cases),
            env=installation.environment | {"DJANGO_SETTINGS_MODULE": "teamup.settings"},
            cwd=Path(__file__).parents[2],
            capture_output=True,
            text=True,
        )
    finally:
        installation.close()
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_refusal_gets_its_code_and_its_run_keeps_its_label(upgraded):
    assert upgraded["refusals"] == REFUSALS


def test_a_stop_gets_its_cause_and_a_teams_stop_stays_a_persons(upgraded):
    assert sorted(upgraded["stops"]) == sorted(STOPS)


def test_only_a_denial_of_an_action_that_the_seat_lacks_gets_that_code(upgraded):
    assert upgraded["reason codes"] == dict.fromkeys(upgraded["reason codes"], "") | DENIALS


def test_whoever_has_approved_is_not_asked_again(upgraded):
    assert upgraded["inboxes"] == {
        "owner@sample.example": ["question"],
        "other@sample.example": ["proposal", "question"],
    }


def test_every_budget_counts_what_it_counted_before(upgraded):
    budgets = upgraded["budgets"]
    assert budgets == upgraded["budgets before"]
    assert budgets["Helper"] == budgets["Support"] == [113_000, 77]
    # The backup's own calls count too, but only in the month in which it was made.
    assert budgets["Writer"] == budgets["Product"] in ([13_000, 77], [13_600, 77])
