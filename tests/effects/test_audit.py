import csv
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from teamup.cli import main
from teamup.ground.jobs.registry import chores
from teamup.ground.tenancy import operator_scope
from tests.support.cast import work
from tests.support.model import Raw, call


def lines_of(api, path, method="GET"):
    return b"".join(api.send(method, path).streaming_content).decode().splitlines()


@pytest.fixture
def check(owner, tmp_path, capsys):
    """Runs `teamup journal verify`, and returns its complaint."""

    def check(lines, checkpoints=None, key=None):
        (tmp_path / "journal").write_text("\n".join(lines))
        (tmp_path / "kept").write_text("\n".join(checkpoints or ()))
        key = key or owner.expect("GET", "journal/key/")["public_key"]
        status = main(
            [
                "journal",
                "verify",
                str(tmp_path / "journal"),
                "--key",
                key,
                *["--checkpoints", str(tmp_path / "kept")] * bool(checkpoints),
            ]
        )
        complaint = capsys.readouterr().err
        assert status == bool(complaint)
        return complaint

    return check


def as_database_owner(*statements):
    """What someone who owns the database can do: take the guard away first."""
    guard = "journal_no_delete" if connection.vendor == "sqlite" else "journal_guard ON teamup_journalentry"
    with operator_scope(), connection.cursor() as cursor:
        connection.check_constraints()
        for statement in (f"DROP TRIGGER {guard}", *statements):
            cursor.execute(statement)


def test_no_line_can_be_removed_or_moved_unnoticed(act, owner, check):
    act(call("crm__send"))
    lines = lines_of(owner, "journal/export/")
    assert check(lines) == ""
    for place in range(len(lines) - 1):
        assert f"Line {place + 1}" in check(lines[:place] + lines[place + 1 :])
        assert f"Line {place + 1}" in check(
            [*lines[:place], lines[place + 1], lines[place], *lines[place + 2 :]]
        )
    assert "cut off" in check(lines[:-1])


@pytest.mark.parametrize(
    ("lost", "complaint"), [("code = 'run.completed'", "tail was cut"), ("chain LIKE 'run:%'", "was deleted")]
)
def test_a_kept_checkpoint_exposes_what_the_chains_alone_cannot(act, owner, check, lost, complaint):
    act(call("crm__send"))
    kept = lines_of(owner, "journal/checkpoints/", "POST")
    assert check(lines_of(owner, "journal/export/"), kept) == ""
    as_database_owner(f"DELETE FROM teamup_journalentry WHERE {lost}")
    lines = lines_of(owner, "journal/export/")
    assert check(lines) == ""
    assert complaint in check(lines, kept)
    assert "Checkpoint line 1" in check(lines, [kept[0].replace('"number": 1', '"number": 2')])
    owner.submit("audit/")
    work()
    assert complaint in owner.read("audit/")


def test_checkpoints_are_made_by_themselves_and_sent_until_they_arrive(owner, office, receiver, settings):
    settings.TEAMUP_CHECKPOINT_URL = f"{receiver.url}/vault"
    receiver.will(Raw(status=503))
    with operator_scope():
        for housekeeping in chores * 2:
            housekeeping()
    work()
    assert [request.body.decode().strip() for request in receiver.received] == lines_of(
        owner, "journal/checkpoints/"
    ) * 2


def test_the_new_key_alone_verifies_what_the_old_one_signed(office, owner, check, settings, capsys):
    old = owner.expect("GET", "journal/key/")["public_key"]
    assert main(["journal", "rotate-key"]) == 0
    printed = dict(line.split("=", 1) for line in capsys.readouterr().out.splitlines()[1:])
    settings.TEAMUP_SIGNING_KEY = printed["TEAMUP_SIGNING_KEY"]
    office.card()
    assert "not signed with this key" in check(lines_of(owner, "journal/export/"))
    settings.TEAMUP_RETIRED_PUBLIC_KEYS = printed["TEAMUP_RETIRED_PUBLIC_KEYS"].split(",")
    assert check(lines_of(owner, "journal/export/")) == ""
    assert "Line 1" in check(lines_of(owner, "journal/export/"), key=old)


def test_entries_are_filtered_read_as_sentences_and_exported(act, office, owner, receiver):
    card = act(call("crm__send"), card={"title": "=1+1"})
    today = timezone.now().date()
    started = f"Writer started crm__send: POST {receiver.url}/messages."
    by_agent = owner.all(
        "journal",
        actor=f"agent:{card['seat']}",
        team=card["team"],
        action="crm__send",
        since=today,
        until=today,
    )
    assert [entry["sentence"] for entry in by_agent][1:] == [started]
    for day in ({"since": today + timedelta(days=1)}, {"until": today - timedelta(days=1)}):
        assert owner.all("journal", **day) == []
    page = owner.read("audit/?action=effect.started")
    assert ("started crm__send" in page, "created the team" in page) == (True, False)
    table = b"".join(owner.open("audit/?action=effect.started&as=csv").streaming_content).decode("utf-8-sig")
    assert [row["sentence"] for row in csv.DictReader(table.splitlines())] == [started]
    assert (
        len(b"".join(owner.open("audit/?action=effect.started&as=jsonl").streaming_content).splitlines()) == 1
    )
