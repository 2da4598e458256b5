"""Finds conditions under which reviewers always refuse, so that the agent can be told at once."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from governance.gate.field_paths import ABSENT
from governance.offers import conditions
from governance.offers.bounds import surprise
from governance.offers.candidates import Candidate, Candidates, as_bits
from governance.offers.conditions import Condition
from governance.offers.fields import AGE, CHECK_PASSED, LABELS, PRIORITY, REQUESTER, is_number
from governance.offers.history import Decided
from teamup.ground.text import shorten

MAX_DENIALS = 5
LEAST_REFUSALS = 6
# Fewer than this say too little about what a right call looks like.
LEAST_APPROVALS = 20
# On top of the logarithm of the number of conditions that were tried. It leaves luck about one chance in 1,000.
SURPRISE_MARGIN = 7
MAX_EXPLANATION_LENGTH = 500


@dataclass(frozen=True)
class Denial:
    condition: Condition
    met_by: int
    explanation: str


def find_denials(candidates: Candidates) -> Iterator[Denial]:
    refused = as_bits(one.was_refused for one in candidates.decisions)
    if refused.bit_count() < LEAST_REFUSALS or candidates.fine.bit_count() < LEAST_APPROVALS:
        return
    choices = [*_broken_ties(candidates), *candidates.cuts]
    needed = math.log(len(choices) or 1) + SURPRISE_MARGIN
    always_refused = [
        one for one in choices if not one.met_by & ~refused and _is_safe_to_deny_by(one.condition, candidates)
    ]
    left = candidates.all
    for _ in range(MAX_DENIALS):
        # A tie comes first among equals: "over the order's price" is the reason, and "over $300" its shadow.
        best = max(always_refused, key=lambda one: (one.met_by & left).bit_count(), default=None)
        count = (best.met_by & left).bit_count() if best else 0
        if best is None or count < LEAST_REFUSALS:
            return
        if surprise(count, count, (refused & left).bit_count(), left.bit_count()) < needed:
            return
        yield Denial(
            best.condition, best.met_by, _explanation(best.condition, candidates.decisions_in(best.met_by))
        )
        left &= ~best.met_by


def _broken_ties(candidates: Candidates) -> Iterator[Candidate]:
    for tie in candidates.ties:
        left, right = tie.condition.paths
        if tie.condition.tie == "<=":
            broken = conditions.numbers_in_order(left, ">", right)
        elif tie.condition == conditions.same(left, right):
            broken = conditions.differs(left, right)
        else:
            continue
        yield Candidate(broken, candidates.meeting(broken))


def _is_safe_to_deny_by(condition: Condition, candidates: Candidates) -> bool:
    """A deny rule that hits an error keeps anyone from approving, so it reads only what has always been there.

    It reads no label, priority or check, since the agent could do nothing about those, and no value that is new.
    """
    if not condition.paths or {LABELS, PRIORITY, CHECK_PASSED} & set(condition.paths):
        return False
    if " != " in condition.cel and not condition.tie:
        return False
    columns = [(path, candidates.columns[path]) for path in condition.paths if path != REQUESTER]
    return all(
        all(map(is_number, column)) if path[0] == AGE or path in candidates.measures else ABSENT not in column
        for path, column in columns
    )


def _explanation(condition: Condition, refusals: list[Decided]) -> str:
    """The reviewers' commonest note. One that was written once may be about one customer, and is left out."""
    notes = Counter(one.note.strip() for one in reversed(refusals) if one.note.strip())
    for note, count in notes.most_common():
        if count > 1 or not re.search(r"[0-9@]|(?<=[a-z,] )[A-Z]", note):
            return shorten(note, MAX_EXPLANATION_LENGTH)
    return shorten(f"Reviewers always refuse this where {condition.words}.", MAX_EXPLANATION_LENGTH)
