"""The narrowest condition that still covers some approvals, so that nothing unlike them meets it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from governance.actions.formats import field_in_words, format_of
from governance.gate.field_paths import ABSENT, FieldPath, value_at
from governance.offers import conditions
from governance.offers.candidates import FEW_VALUES, Candidate, Candidates, is_short
from governance.offers.combinations import Columns, limits_on_amounts, limits_on_pairs
from governance.offers.conditions import Condition
from governance.offers.fields import (
    LABELS,
    PRIORITY,
    REQUESTER,
    is_date,
    is_identifying,
    is_instruction,
    is_named_as_amount,
    is_named_as_recipient,
    is_number,
)
from governance.offers.history import MAX_LOOKUP_FIELDS, Decided, Whole
from governance.reviews.always_allow import PROSE_ARGUMENTS

# A tie that nearly every approval has is kept, and the odd approval is left to reviewers.
NEARLY_ALL = 0.9
# A pin that leaves out more approvals than this is not worth an offer.
LEAST_KEPT = 0.3
# The share of values that were seen once estimates how often the next one will be new.
MOST_NEW_VALUES = 0.15
# An amount that never came near a field is not held down by it.
LEAST_SHARE_OF_A_CAP = 0.02


class Unpinnable(Exception):
    """Its message names the obstacle and the way on."""


@dataclass
class Enclosure:
    conditions: list[Condition] = field(default_factory=list)
    # The decisions that it was drawn around: those that were asked for, less what a pin has left out.
    within: int = 0
    # What nothing pins, in words.
    unchecked: list[str] = field(default_factory=list)

    def holds(self, one: Decided) -> bool:
        return all(condition.holds(one) for condition in self.conditions)


def enclose(candidates: Candidates, within: int, *, is_steerable: bool) -> Enclosure:
    """Raises Unpinnable. A seat is steerable if it has read outside text, or lives elsewhere."""
    return _Encloser(candidates, within, is_steerable).enclosure()


class _Encloser:
    """First it leaves out the approvals that no pin could cover, and then it describes the rest."""

    def __init__(self, candidates: Candidates, within: int, is_steerable: bool) -> None:
        self.candidates = candidates
        self.action = candidates.history.action
        self.formats = candidates.formats
        self.is_steerable = is_steerable
        self.found = Enclosure(within=within)
        self.approved = candidates.decisions_in(self.approved_bits)

    @property
    def approved_bits(self) -> int:
        return self.found.within & self.candidates.fine

    def enclosure(self) -> Enclosure:
        for tie in self.candidates.ties:
            if self._is_identity(tie.condition) and self._share_of(tie) >= NEARLY_ALL:
                self._keep_only(tie.condition, tie.met_by)
        passed = conditions.PASSED_A_CHECK
        if sum(map(passed.holds, self.approved)) >= NEARLY_ALL * len(self.approved):
            self._keep_only(passed)
        for name in sorted({name for one in self.approved for name in one.arguments}):
            self._pin_shape(("arguments", name))
        for path in self._paths("arguments"):
            self._pin_argument(path)
        self._pin_card()
        described = [*self._ties(), *self._ranges_of_arguments(), *self._kinds_of_records()]
        described += [*self._combinations(described), *self._fields_of_records()]
        names = {name for one in self.approved for name in one.arguments}
        together = [*self.found.conditions, *described, conditions.only_arguments(names)]
        self.found.conditions = list(dict.fromkeys(together))
        return self.found

    def _keep_only(self, condition: Condition, met_by: int | None = None) -> None:
        self.found.conditions.append(condition)
        within = self.found.within & (self.candidates.meeting(condition) if met_by is None else met_by)
        if within != self.found.within:
            self.found.within = within
            self.approved = self.candidates.decisions_in(self.approved_bits)

    def _require(self, condition: Condition, obstacle: str) -> None:
        if sum(map(condition.holds, self.approved)) < max(LEAST_KEPT * len(self.approved), 1):
            raise Unpinnable(obstacle)
        self._keep_only(condition)

    def _share_of(self, candidate: Candidate) -> float:
        return (candidate.met_by & self.approved_bits).bit_count() / max(len(self.approved), 1)

    def _paths(self, variable: str) -> list[FieldPath]:
        return [path for path in self.candidates.columns if path[0] == variable]

    def _column(self, path: FieldPath) -> list[Any]:
        return [one.values.get(path, ABSENT) for one in self.approved]

    def _is_identity(self, tie: Condition) -> bool:
        return tie.tie in ("==", "in") and not any(path in self.candidates.measures for path in tie.paths)

    def _pin_shape(self, path: FieldPath) -> None:
        """An argument that is an object keeps the fields that it most often has."""
        found = [value_at(one.arguments, path[1:]) for one in self.approved]
        shapes = Counter(frozenset(one) for one in found if isinstance(one, dict) and one)
        if not shapes:
            return
        ((names, _),) = shapes.most_common(1)
        self._require(conditions.has_just_the_fields(path, names), self._differs_too_much(path))
        for name in sorted(names):
            self._pin_shape((*path, name))

    def _pin_argument(self, path: FieldPath) -> None:
        column = self._column(path)
        present = [value for value in column if value is not ABSENT]
        if not present:
            return
        is_measure = path in self.candidates.measures
        anchors = [tie for tie in self.candidates.ties if self._is_anchor_of(path, tie.condition)]
        best_anchor = max(anchors, key=self._share_of, default=None)
        if best_anchor and self._share_of(best_anchor) == 1:
            if not (is_measure or is_identifying(path)) and _are_few(column):
                self._keep_only(conditions.among(path, set(column), self.formats))
        elif is_measure and not self.is_steerable:
            # A few numbers that nothing calls amounts may be three vendors, with strangers in between.
            if _are_few(column) and not (is_named_as_amount(path) or format_of(path, self.formats)):
                self._keep_only(conditions.among(path, set(column), self.formats))
        elif all(map(is_date, present)):
            self._keep_only(self._where_present(conditions.is_a_date(path), path))
        elif path[-1] in PROSE_ARGUMENTS and all(map(_is_text, present)) and self._prose_may_go_unpinned():
            self._leave_prose_unpinned(path)
        elif not self._is_free_key(path, present):
            self._pin_to_values_or_anchor(path, column, best_anchor)

    def _is_anchor_of(self, path: FieldPath, tie: Condition) -> bool:
        """Whether the tie lets something that the agent can't choose decide this argument."""
        if tie.paths[0] != path or tie.paths[1][0] == "arguments":
            return False
        if tie.tie != "<=":
            return tie.tie in ("==", "in")
        cap = tie.paths[1]
        return any(
            is_number(one[path]) and is_number(one[cap]) and one[path] >= LEAST_SHARE_OF_A_CAP * one[cap]
            for one in self.approved
        )

    def _pin_to_values_or_anchor(self, path: FieldPath, column: list[Any], anchor: Candidate | None) -> None:
        counts = Counter(column)
        values = (
            set(counts) if _are_few(column) else {one for one, n in counts.most_common(FEW_VALUES) if n > 2}
        )
        share = sum(counts[one] for one in values) / len(column)
        if anchor and self._share_of(anchor) >= max(share, LEAST_KEPT):
            self._keep_only(anchor.condition, anchor.met_by)
        elif values:
            self._require(conditions.among(path, values, self.formats), self._differs_too_much(path))
        else:
            raise Unpinnable(self._differs_too_much(path))

    def _is_free_key(self, path: FieldPath, present: list[Any]) -> bool:
        """For a steerable seat, the record that it finds must be tied to something besides that key."""
        lookups = self.candidates.history.lookups_asking_by(path)
        if not lookups or is_instruction(path, present):
            return False
        ties = [tie for tie in self.candidates.ties if self._ties_down(lookups, path, tie.condition)]
        best = max(ties, key=self._share_of, default=None)
        if self.is_steerable and best and self._share_of(best) >= LEAST_KEPT:
            self._keep_only(best.condition, best.met_by)
            return True
        return not self.is_steerable

    def _ties_down(self, lookup_names: list[str], key: FieldPath, tie: Condition) -> bool:
        names = set(lookup_names)
        for lookup in self.candidates.history.lookups:
            if lookup.needs & names:
                names.add(lookup.name)
        is_about_them = any(path[0] == "lookups" and path[1] in names for path in tie.paths)
        left = tie.paths[0]
        is_anchor = left[0] == "arguments" and left != key and self._is_anchor_of(left, tie)
        return is_about_them and (REQUESTER in tie.paths or (is_anchor and not self._is_constant(tie)))

    def _is_constant(self, tie: Condition) -> bool:
        """That both have always been "USD" says little about whose record it is."""
        return self._is_identity(tie) and len(set(self._column(tie.paths[0]))) == 1

    def _prose_may_go_unpinned(self) -> bool:
        """It is for the board, or for the requester. A memory is neither: it goes into every later prompt."""
        if not self.action.is_outside:
            return self.action.name != "remember"
        return bool(self.action.card_argument) or any(
            REQUESTER in one.paths and is_named_as_recipient(one.paths[0]) for one in self.found.conditions
        )

    def _leave_prose_unpinned(self, path: FieldPath) -> None:
        words = field_in_words(path)
        if not (self.is_steerable and self.action.is_outside):
            self.found.unchecked.append(f"Nothing reads {words}.")
            return
        why = f"{_capital(words)} is free text, which outside text could steer."
        self._require(
            conditions.PASSED_A_CHECK, f"{why} Add a check for this action, which it can then pass."
        )
        self._require(
            conditions.HAS_A_LABEL,
            f"{why} It is earned by label, so have people or a webhook label the cards.",
        )
        self.found.unchecked.append(f"No person reads {words} before it goes out. Only the check does.")

    def _pin_card(self) -> None:
        for path in (LABELS, PRIORITY):
            column = [value for value in self._column(path) if value is not ABSENT]
            is_needed = any(path in one.paths for one in self.found.conditions)
            if not is_needed and (len(column) < NEARLY_ALL * len(self.approved) or not self._has_few(path)):
                continue
            self._keep_only(conditions.not_set_by_agent(path))
            if path == LABELS:
                labels = {label for one in self.approved for label in conditions.labels_of(one)}
                self.found.conditions.append(conditions.only_labels(labels))
            else:
                self.found.conditions.append(conditions.among(path, set(self._column(path)), self.formats))

    def _has_few(self, path: FieldPath) -> bool:
        if path != LABELS:
            return True
        counts = Counter(label for one in self.approved for label in conditions.labels_of(one))
        return sum(count == 1 for count in counts.values()) <= MOST_NEW_VALUES * len(self.approved)

    def _ties(self) -> list[Condition]:
        """Each that every approval has, whether or not a rejection ever broke it."""
        kept = [tie.condition for tie in self.candidates.ties if self._share_of(tie) == 1]
        equal = {frozenset(tie.paths) for tie in kept if tie.tie == "=="}
        return [tie for tie in kept if tie.tie == "==" or frozenset(tie.paths) not in equal]

    def _ranges_of_arguments(self) -> Iterator[Condition]:
        for path in self._paths("arguments"):
            column = self._column(path)
            numbers = list(filter(is_number, column))
            is_pinned = any(one.paths == (path,) for one in self.found.conditions)
            if path in self.candidates.measures and numbers and not is_pinned:
                for test, limit in (("<=", max(numbers)), (">=", min(numbers))):
                    yield self._where_present(conditions.bounded(path, test, limit, self.formats), path)

    def _kinds_of_records(self) -> Iterator[Condition]:
        # What caps or equals an argument may vary as that does. Any other tie may be an accident, and limits nothing.
        tied = {tie.paths[1] for tie in self._ties() if tie.paths[0][0] == "arguments"}
        for path in self._paths("lookups"):
            column = self._column(path)
            values = set(column)
            if path in tied or len(path) < 3:
                continue
            if path in self.candidates.measures and all(map(is_number, values)):
                yield from self._range_of_record(path, column)
            elif values <= {ABSENT, None, ""} or (_says_a_kind(path, values) and _are_few(column)):
                if _has_parent_in_all(path, self.approved):
                    yield conditions.among(path, values, self.formats)
            elif values.isdisjoint((ABSENT, None)) and None in self.candidates.columns[path]:
                yield conditions.is_not(path, None, self.formats)

    def _combinations(self, described: list[Condition]) -> Iterator[Condition]:
        pinned = [one.paths[0] for one in (*self.found.conditions, *described) if len(one.paths) == 1]
        kinds: Columns = {}
        amounts: Columns = {}
        for path in dict.fromkeys(pinned):
            column = self._column(path)
            values = set(column)
            if len(values) < 2 or ABSENT in values:
                continue
            if path not in self.candidates.measures:
                if _are_few(column) and (path[0] == "arguments" or _says_a_kind(path, values)):
                    kinds[path] = column
            elif path[0] == "arguments" and all(map(is_number, values)):
                amounts[path] = column
        yield from limits_on_pairs(kinds, self.formats)
        yield from limits_on_amounts(kinds, amounts, self.formats)

    def _fields_of_records(self) -> Iterator[Condition]:
        """A field that no approved record had, such as `fraud_hold`, makes a new kind of case."""
        for lookup in self.candidates.history.lookups:
            records = [one.evidence.lookups[lookup.name] for one in self.approved]
            if not all(isinstance(record, dict) for record in records):
                continue
            counts = Counter(name for record in records for name in record)
            # Otherwise its keys are ids, which differ each time.
            are_few = list(counts.values()).count(1) <= MOST_NEW_VALUES * len(records)
            if are_few and len(counts) <= MAX_LOOKUP_FIELDS:
                yield conditions.only_fields_in(lookup.name, counts)

    def _range_of_record(self, path: FieldPath, column: list[Any]) -> Iterator[Condition]:
        """A number that differs each time gets room, or a dozen such would leave nothing that fits them all."""
        least = min(column)
        most = max(column)
        if least == most:
            yield conditions.among(path, [least], self.formats)
            return
        room = 0 if _are_few(column) else round((most - least) / 2, 2)
        yield conditions.bounded(path, "<=", most + room, self.formats)
        if least - room > 0 or least < 0:
            yield conditions.bounded(path, ">=", least - room, self.formats)
        else:
            yield conditions.bounded(path, ">=", 0, self.formats)

    def _where_present(self, condition: Condition, path: FieldPath) -> Condition:
        return conditions.or_left_out(condition, path) if ABSENT in self._column(path) else condition

    def _differs_too_much(self, path: FieldPath) -> str:
        words = _capital(field_in_words(path))
        if path[-1] in PROSE_ARGUMENTS:
            return (
                f"{words} is free text for someone other than the requester, which no record can vouch for."
            )
        return f"{words} differs from call to call, and nothing ties it down. Add a lookup that shows what it may be."


def _are_few(column: list[Any]) -> bool:
    counts = Counter(column)
    seen_once = sum(count == 1 for count in counts.values())
    return len(counts) == 1 or (len(counts) <= FEW_VALUES and seen_once <= MOST_NEW_VALUES * len(column))


def _says_a_kind(path: FieldPath, values: set[Any]) -> bool:
    is_personal = any(is_date(one) or (isinstance(one, str) and "@" in one) for one in values)
    return not (is_identifying(path) or is_personal) and all(map(is_short, values))


def _has_parent_in_all(path: FieldPath, approved: list[Decided]) -> bool:
    """Otherwise the condition would be an error for some of them."""
    return len(path) == 3 or all(
        isinstance(value_at(one.evidence.lookups, path[1:-1]), dict) for one in approved
    )


def _is_text(value: Any) -> bool:
    entries = value.value if isinstance(value, Whole) else [value]
    return all(isinstance(one, str) for one in entries)


def _capital(words: str) -> str:
    return words[0].upper() + words[1:]
