"""The conditions that are worth trying on a history, each with the decisions that meet it.

A set of decisions is an integer whose bits are their places in the history, since thousands are compared.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, permutations
from typing import Any

from governance.gate.field_paths import ABSENT, FieldPath
from governance.offers import conditions
from governance.offers.conditions import Condition
from governance.offers.fields import (
    AGE,
    CHECK_PASSED,
    LABELS,
    REQUESTER,
    is_date,
    is_identifying,
    is_named_as_amount,
    is_named_as_party,
    is_number,
)
from governance.offers.history import Decided, History, Whole

FEW_VALUES = 12
MAX_VALUE_LENGTH = 60
MAX_THRESHOLDS = 24
SAMPLE_SIZE = 40
# Of a sample of approvals, for a tie to be tried at all.
LEAST_SHARE_OF_A_TIE = 0.35
LEAST_SHARE_BETWEEN_LOOKUPS = 0.85
# A number this large is a time or an id.
LARGEST_MEASURE = 10**9


@dataclass(frozen=True)
class Candidate:
    condition: Condition
    met_by: int


class Candidates:
    def __init__(self, history: History) -> None:
        self.history = history
        self.decisions = history.decisions
        self.formats = history.action.formats
        self.all = (1 << len(self.decisions)) - 1
        self.fine = as_bits(one.is_fine for one in self.decisions)
        self.columns = {path: [one[path] for one in self.decisions] for path in history.paths}

    def meeting(self, condition: Condition) -> int:
        return as_bits(map(condition.holds, self.decisions))

    def decisions_in(self, bits: int) -> list[Decided]:
        flags = reversed(f"{bits:b}")
        return [one for one, flag in zip(self.decisions, flags, strict=False) if flag == "1"]

    @cached_property
    def measures(self) -> list[FieldPath]:
        """The fields whose numbers say how much, and not which."""
        keys = [
            path
            for path in self.columns
            if self.history.lookups_asking_by(path) and not is_named_as_amount(path)
        ]
        return [
            path for path, column in self.columns.items() if path not in keys and _is_measure(path, column)
        ]

    @cached_property
    def ties(self) -> list[Candidate]:
        sample = self.decisions_in(self.fine)
        sample = sample[:: max(len(sample) // SAMPLE_SIZE, 1)]
        found = []
        for tie in self._possible_ties():
            is_anchor = any(path[0] != "lookups" for path in tie.paths)
            least = LEAST_SHARE_OF_A_TIE if is_anchor else LEAST_SHARE_BETWEEN_LOOKUPS
            if sample and sum(map(tie.holds, sample)) >= least * len(sample):
                tie = self._where_present(tie)
                found.append(Candidate(tie, self.meeting(tie)))
        return found

    @cached_property
    def cuts(self) -> list[Candidate]:
        """Conditions on one field."""
        found = [Candidate(one, self.meeting(one)) for one in self._tests_of_values()]
        for path in self.measures:
            found += self._thresholds(path)
        return [one for one in found if one.met_by not in (0, self.all)]

    def is_numeral(self, path: FieldPath) -> bool:
        """Whether it is an amount that is written as text."""
        return is_named_as_amount(path) and any(one.has_as_text(path) for one in self.decisions)

    def _possible_ties(self) -> Iterator[Condition]:
        paths = [path for path in self.columns if path[0] in ("arguments", "lookups") or path == REQUESTER]
        seen = {path: set(self.columns[path]) - {ABSENT, None, ""} for path in paths}
        # A lookup's field comes last, and the requester after that, as one would say it.
        paths.sort(key=lambda path: (path == REQUESTER, path[0]))
        for left, right in combinations(paths, 2):
            is_coincidence = left[0] == right[0] and len(seen[left]) < 2
            if _are_apart(left, right) and not is_coincidence and _could_be_equal(seen[left], seen[right]):
                is_text = self.is_numeral(left) or self.is_numeral(right)
                yield (
                    conditions.numbers_in_order(left, "==", right)
                    if is_text
                    else conditions.same(left, right)
                )
        lists = [path for path in paths if any(isinstance(one, Whole) for one in seen[path])]
        for path in lists:
            if path[0] == "arguments":
                yield conditions.only_the_requester(path)
                yield from (conditions.are_listed_in(path, right) for right in lists if right[0] == "lookups")
            else:
                yield from (conditions.is_listed_in(left, path) for left in paths if left[0] != "lookups")
        measures = [path for path in self.measures if path[0] != AGE]
        spans = {path: sorted(filter(is_number, seen[path])) for path in measures}
        for left, right in permutations(measures, 2):
            is_cap = left[0] == "arguments" and right[0] == "lookups"
            # Otherwise it says no more than that the two are of different sizes.
            could_fail = spans[left][-1] > spans[right][0] and spans[right][-1] > spans[left][0]
            if _are_apart(left, right) and (is_cap or could_fail):
                yield conditions.numbers_in_order(left, "<=", right)
        dates = [path for path in paths if seen[path] and all(map(is_date, seen[path]))]
        for left, right in permutations(dates, 2):
            if "arguments" in (left[0], right[0]):
                yield conditions.dates_in_order(left, right)

    def _where_present(self, tie: Condition) -> Condition:
        for path in tie.paths:
            if path[0] == "arguments" and ABSENT in self.columns[path]:
                tie = conditions.or_left_out(tie, path)
        return tie

    def _tests_of_values(self) -> Iterator[Condition]:
        yield conditions.PASSED_A_CHECK
        labels = Counter(label for one in self.decisions for label in conditions.labels_of(one))
        for label, _ in labels.most_common(FEW_VALUES):
            yield conditions.has_label(label)
            yield conditions.lacks_label(label)
        for path, column in self.columns.items():
            if path in (LABELS, REQUESTER, CHECK_PASSED) or path in self.measures:
                continue
            is_private = path[0] == "lookups" and is_identifying(path)
            for value, count in Counter(column).most_common(FEW_VALUES):
                if value is ABSENT:
                    yield from [conditions.left_out(path)] if path[0] != "card" else []
                elif count > 2 and is_short(value) and (value in (None, "") or not is_private):
                    yield conditions.among(path, [value], self.formats)
                    yield conditions.is_not(path, value, self.formats)

    def _thresholds(self, path: FieldPath) -> Iterator[Candidate]:
        column = self.columns[path]
        places = sorted((value, place) for place, value in enumerate(column) if is_number(value))
        distinct = sorted({value for value, _ in places})
        wanted = set(distinct[:: -(-len(distinct) // MAX_THRESHOLDS)]) | {distinct[0], distinct[-1]}
        for test, in_order in (("<=", places), (">=", places[::-1])):
            bits = 0
            met_by = {}
            for value, place in in_order:
                bits |= 1 << place
                if value in wanted:
                    met_by[value] = bits
            yield from (Candidate(self._bounded(path, test, value), bits) for value, bits in met_by.items())

    def _bounded(self, path: FieldPath, test: str, limit: Any) -> Condition:
        if path[0] != AGE:
            return conditions.bounded(path, test, limit, self.formats)
        example = next(one[path[1:]] for one in reversed(self.decisions) if path in one.values)
        return conditions.aged(path, test, limit, is_day="T" not in example)


def as_bits(flags: Iterable[bool]) -> int:
    return int("".join("1" if flag else "0" for flag in flags)[::-1] or "0", 2)


def is_short(value: Any) -> bool:
    return len(value.text if isinstance(value, Whole) else str(value)) <= MAX_VALUE_LENGTH


def _is_measure(path: FieldPath, column: list[Any]) -> bool:
    present = [value for value in column if value not in (ABSENT, None)]
    if not present or not all(map(is_number, present)):
        return False
    is_a_counter = len(present) > FEW_VALUES and present == sorted(set(present)) and path[0] == "lookups"
    is_dense = present[-1] - present[0] < 2 * len(present)
    is_unnamed_id = max(present) >= LARGEST_MEASURE or (
        is_a_counter and is_dense and not is_named_as_amount(path)
    )
    return path[0] == AGE or not (is_identifying(path) or is_named_as_party(path) or is_unnamed_id)


def _are_apart(left: FieldPath, right: FieldPath) -> bool:
    """Two fields of one record say nothing about the call."""
    return left[:2] != right[:2] or left[0] == "arguments"


def _could_be_equal(ours: set[Any], theirs: set[Any]) -> bool:
    return any(not isinstance(value, bool) for value in ours & theirs)
