import json

import pytest
from django.db import DatabaseError, transaction

from teamup.cli import main
from teamup.ground.models import JournalEntry
from tests.support.cast import Company, work
from tests.support.model import call


def export(person):
    return [
        json.loads(line)
        for line in b"".join(person.send("GET", "journal/export/").streaming_content).splitlines()
    ]


@pytest.fixture
def entries(owner, give):
    give(call("comment", body="Hello"))
    owner.approve(*owner.held())
    work()
    return export(owner)


@pytest.fixture
def verify(owner, tmp_path, capsys):
    def verify(lines):
        file = tmp_path / "journal.jsonl"
        file.write_text("".join(json.dumps(line) + "\n" for line in lines))
        status = main(
            ["journal", "verify", str(file), "--key", owner.expect("GET", "journal/key/")["public_key"]]
        )
        return status, capsys.readouterr().err

    return verify


def test_a_run_has_its_own_chain_from_start_to_finish(entries, verify):
    assert [entry["code"] for entry in entries if entry.get("chain", "").startswith("run:")] == [
        *("run.queued", "run.started", "proposal.made", "review.approved"),
        *("comment.added", "proposal.executed", "run.completed"),
    ]
    assert verify(entries) == (0, "")


@pytest.mark.parametrize(
    ("tamper", "named"),
    [
        (lambda lines: lines[2].update(actor="person:nobody"), "Line 3"),
        (lambda lines: lines[2]["content"].update(name="Other"), "content was changed"),
        (lambda lines: lines[2].update(signature=lines[1]["signature"]), "not signed"),
        (lambda lines: lines.pop(1), "Line 2"),
        (lambda lines: lines.insert(0, lines.pop(1)), "Line 1"),
        (lambda lines: lines.append(export(Company("globex").owner)[0]), "another organization"),
        (lambda lines: lines.append([]), "not a journal entry"),
        (lambda lines: lines.clear(), "no journal entries"),
    ],
)
def test_tampering_is_found_and_named(entries, verify, tamper, named):
    tamper(entries)
    status, complaint = verify(entries)
    assert status == 1
    assert named in complaint


@pytest.mark.parametrize(
    "change",
    [lambda rows: rows.update(code="x"), lambda rows: rows.update(content="{}"), lambda rows: rows.delete()],
)
def test_the_database_refuses_to_change_an_entry(acme, change):
    with acme.scope(), pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
        change(JournalEntry.objects.all())


def test_content_can_be_erased_and_the_chain_still_verifies(acme, owner, entries, verify):
    with acme.scope():
        JournalEntry.objects.update(content="", salt="")
    erased = export(owner)
    assert "Sample Owner" not in json.dumps(erased)
    assert (len(erased), verify(erased)) == (len(entries), (0, ""))
