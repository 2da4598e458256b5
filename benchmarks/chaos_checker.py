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

# Ends the name of a turn's second step.
SECOND_STEP = "-told"
_PROPOSALS = """
    SELECT p.id, p.status, p.arguments,
      (SELECT count(*) FROM governance_review r
       WHERE r.proposal_id = p.id AND r.decision = 'approved' AND r.fingerprint = p.fingerprint)
      + CASE WHEN p.allowed_by IS NULL THEN 0 ELSE 1 END,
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
    # The total of the rule that lets routine jobs go alone, in each organization.
    most_alone: int

    @property
    def effects(self) -> list[Any]:
        return [request for request in self.received if request.method == "POST"]


def check(evidence: Evidence) -> list[str]:
    return [
        *_effects(evidence),
        *_lookups_and_totals(evidence),
        *_turns(evidence),
        *_runs(evidence),
        *_journals(evidence),
    ]


def _effects(evidence: Evidence) -> Iterator[str]:
    proposals = {_key(key): rest for key, *rest in _rows(evidence, _PROPOSALS)}
    starts = {
        (_key(key), digest)
        for key, digest in _rows(evidence, "SELECT proposal_id, request_hash FROM governance_dispatch")
    }
    taken = Counter(request.json["job"] for request in evidence.effects)
    print(
        f"The receiver took {taken.total()} requests. Proposals: {dict(Counter(row[0] for row in proposals.values()))}"
    )
    yield from (f"{job} was sent {count} times." for job, count in taken.items() if count > 1)
    yield from (f"{job} was rejected, and sent." for job in evidence.rejected & set(taken))
    for request in evidence.effects:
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
        is_left_behind = job.endswith(SECOND_STEP) and status in ("skipped", "withdrawn")
        if status not in ("executed", "unconfirmed", "rejected") and not is_left_behind:
            yield f"The proposal of {job} is {status}."
        if status == "executed" and job not in taken:
            yield f"{job} is recorded as executed, but never arrived."
        if status == "unconfirmed" and not in_inbox:
            yield f"The outcome of {job} is unknown, and in no inbox."
    yield from (
        f"{job} proposed nothing."
        for job in set(evidence.cards) - {json.loads(row[1])["job"] for row in proposals.values()}
    )


def _lookups_and_totals(evidence: Evidence) -> Iterator[str]:
    looked_up: set[str] = set()
    for request in evidence.received:
        if request.method == "GET":
            looked_up.add(request.path.rpartition("/")[2])
        elif request.json["job"] not in looked_up:
            yield f"{request.json['job']} was sent before it was looked up."
    taken = {request.json["job"] for request in evidence.effects}
    alone: Counter[Any] = Counter()
    unreviewed = "SELECT organization_id, arguments, evidence FROM governance_proposal WHERE decided_by = ''"
    for organization, arguments, found in _rows(evidence, unreviewed):
        if (job := json.loads(arguments)["job"]) in taken:
            alone[organization] += 1
            if not json.loads(found)["lookups"]["job"]["is_routine"]:
                yield f"{job} went alone, and its lookup does not allow that."
    print(
        f"Alone: {alone.total()}, and at most {max(alone.values(), default=0)} of the {evidence.most_alone} that a total allows."
    )
    yield from (
        f"{count} went alone in one organization." for count in alone.values() if count > evidence.most_alone
    )


def _turns(evidence: Evidence) -> Iterator[str]:
    taken: set[str] = set()
    for job in (request.json["job"] for request in evidence.effects):
        if job.endswith(SECOND_STEP) and job.removesuffix(SECOND_STEP) not in taken:
            yield f"{job} was sent, and the step before it was not."
        taken.add(job)
    returned = "SELECT count(*) FROM governance_proposal WHERE reason LIKE 'An earlier step%'"
    print(f"Second steps that came back after their first was refused: {_rows(evidence, returned)[0][0]}")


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
