"""Compares what the receiver got with the database. It reads with plain SQL, and imports nothing of TeamUp's."""

import hashlib
import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import psycopg

_PROPOSALS = """
    SELECT p.id, p.status, p.arguments,
      (SELECT count(*) FROM governance_review r
       WHERE r.proposal_id = p.id AND r.decision = 'approved' AND r.fingerprint = p.fingerprint),
      (SELECT count(*) FROM governance_inboxitem i
       WHERE i.subject_id = p.id AND i.kind = 'unknown_outcome' AND i.status = 'open')
    FROM governance_proposal p
"""


@dataclass
class Evidence:
    installation: Any
    apis: list[Any]
    received: list[Any]
    # The id of each card that the API said it had made, and the titles that the reviewer rejected.
    cards: dict[str, str]
    rejected: set[str]


def check(evidence: Evidence) -> list[str]:
    return [*_effects(evidence), *_runs(evidence), *_journals(evidence)]


def _effects(evidence: Evidence) -> Iterator[str]:
    proposals = {_key(key): rest for key, *rest in _rows(evidence, _PROPOSALS)}
    starts = {
        (_key(key), digest)
        for key, digest in _rows(evidence, "SELECT proposal_id, request_hash FROM governance_dispatch")
    }
    taken = Counter(request.json["job"] for request in evidence.received)
    print(
        f"The receiver took {taken.total()} requests. Proposals: {dict(Counter(row[0] for row in proposals.values()))}"
    )
    yield from (f"{job} was sent {count} times." for job, count in taken.items() if count > 1)
    yield from (f"{job} was rejected, and sent." for job in evidence.rejected & set(taken))
    for request in evidence.received:
        key, job = _key(request.headers["Idempotency-Key"]), request.json["job"]
        status, arguments, approvals, _ = proposals.get(key, ("missing", "null", 0, 0))
        if not approvals or json.loads(arguments) != request.json:
            yield f"{job} was sent without a verdict on just that."
        if (key, hashlib.sha256(request.body).hexdigest()) not in starts:
            yield f"{job} was sent with no start record."
        if status not in ("executed", "unconfirmed"):
            yield f"{job} was sent, but its proposal is {status}."
    for status, arguments, _, in_inbox in proposals.values():
        job = json.loads(arguments)["job"]
        if status not in ("executed", "unconfirmed", "rejected"):
            yield f"The proposal of {job} is {status}."
        if status == "executed" and job not in taken:
            yield f"{job} is recorded as executed, but never arrived."
        if status == "unconfirmed" and not in_inbox:
            yield f"The outcome of {job} is unknown, and in no inbox."
    yield from (
        f"{job} proposed nothing."
        for job in set(evidence.cards) - {json.loads(row[1])["job"] for row in proposals.values()}
    )


def _runs(evidence: Evidence) -> Iterator[str]:
    runs = _rows(evidence, "SELECT work_item_id, title, status FROM assembler_run")
    print(f"Runs: {dict(Counter(status for _, _, status in runs))}")
    counts = Counter(_key(card) for card, _, _ in runs)
    yield from (
        f"{title} has {counts[_key(key)]} runs."
        for title, key in evidence.cards.items()
        if counts[_key(key)] != 1
    )
    yield from (
        f"The run of {title} is {status}."
        for _, title, status in runs
        if status not in ("completed", "unconfirmed")
    )
    if len(runs) != len(evidence.cards):
        yield f"There are {len(runs)} runs for {len(evidence.cards)} cards."


def _journals(evidence: Evidence) -> Iterator[str]:
    for api in evidence.apis:
        (evidence.installation.folder / "journal.jsonl").write_bytes(
            api.send("GET", "journal/export/").content
        )
        done = evidence.installation.run(
            "journal", "verify", "journal.jsonl", "--key", api.expect("GET", "journal/key/")["public_key"]
        )
        if done.returncode:
            yield f"The journal of {api.slug} does not verify: {done.stderr}"


def _rows(evidence: Evidence, statement: str) -> list[Any]:
    if postgresql := getattr(evidence.installation, "postgresql", None):
        with psycopg.connect(postgresql.url, options="-c teamup.tenant=operator") as connection:
            return connection.execute(statement).fetchall()
    with closing(sqlite3.connect(evidence.installation.folder / "home/teamup.sqlite3")) as database:
        return database.execute(statement).fetchall()


def _key(value: Any) -> str:
    return str(value).replace("-", "").strip('"')
