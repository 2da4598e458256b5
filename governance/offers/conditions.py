"""The parts that an offer's condition is made of. Each is CEL, words, and a quick test that does the same."""

import operator
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any

from governance.actions.formats import Formats, field_in_words, format_of, shown_value
from governance.gate.building import literal
from governance.gate.field_paths import ABSENT, FieldPath, value_at, written
from governance.offers.fields import AGE, DATE_PATTERN, LABELS, REQUESTER, is_date, is_number
from governance.offers.history import Decided, Whole
from teamup.ground.text import one_line

_ORDERS = {"<=": operator.le, ">=": operator.ge, ">": operator.gt, "==": operator.eq}
_WORDS = {"<=": "is at most", ">=": "is at least", ">": "is over", "==": "is"}
_EMPTY = (ABSENT, None, "")


@dataclass(frozen=True)
class Condition:
    cel: str
    words: str
    holds: Callable[[Decided], bool] = field(compare=False)
    # The fields that it reads.
    paths: tuple[FieldPath, ...] = ()
    # For a tie between two fields: how they are compared.
    tie: str = ""
    # It tells the approvals from the corrections.
    is_cut: bool = field(default=False, compare=False)
    # It limits its second field for one value of its first.
    is_for_one_kind: bool = False


def same(left: FieldPath, right: FieldPath) -> Condition:
    return Condition(
        f"{written(left)} == {written(right)}",
        f"{field_in_words(left)} is {field_in_words(right)}",
        lambda one: one[left] == one[right] and one[left] not in _EMPTY,
        (left, right),
        "==",
    )


def differs(left: FieldPath, right: FieldPath) -> Condition:
    """That nobody knows who the requester is does not make them a stranger."""
    is_known = 'card.requester != "" && ' if REQUESTER in (left, right) else ""
    return Condition(
        f"{is_known}{written(left)} != {written(right)}",
        f"{field_in_words(left)} is not {field_in_words(right)}",
        lambda one: one[left] != one[right] and ABSENT not in (one[left], one[right]),
        (left, right),
        "!=",
    )


def is_listed_in(left: FieldPath, right: FieldPath) -> Condition:
    return Condition(
        f"{written(left)} in {written(right)}",
        f"{field_in_words(left)} is among {field_in_words(right)}",
        lambda one: isinstance(one[right], Whole) and one[left] in one[right].value,
        (left, right),
        "in",
    )


def are_listed_in(left: FieldPath, right: FieldPath) -> Condition:
    """For two lists. The first is no longer, so that repeating an entry gains little."""

    def holds(one: Decided) -> bool:
        if not (isinstance(one[left], Whole) and isinstance(one[right], Whole)):
            return False
        asked = one[left].value
        listed = one[right].value
        return 0 < len(asked) <= len(listed) and all(
            isinstance(entry, str | int) and entry in listed for entry in asked
        )

    ours = written(left)
    theirs = written(right)
    return Condition(
        f"size({ours}) > 0 && size({ours}) <= size({theirs}) && {ours}.all(entry, entry in {theirs})",
        f"{field_in_words(left)} are among {field_in_words(right)}",
        holds,
        (left, right),
        "in",
    )


def only_the_requester(path: FieldPath) -> Condition:
    return Condition(
        f"{written(path)} == [card.requester]",
        f"{field_in_words(path)} is the requester alone",
        lambda one: isinstance(one[path], Whole) and one[path].value == [one[REQUESTER]],
        (path, REQUESTER),
        "==",
    )


def numbers_in_order(left: FieldPath, test: str, right: FieldPath) -> Condition:
    return Condition(
        f"double({written(left)}) {test} double({written(right)})",
        f"{field_in_words(left)} {_WORDS[test]} {field_in_words(right)}",
        lambda one: is_number(one[left]) and is_number(one[right]) and _ORDERS[test](one[left], one[right]),
        (left, right),
        test,
    )


def dates_in_order(left: FieldPath, right: FieldPath) -> Condition:
    return Condition(
        f"{written(left)} <= {written(right)}",
        f"{field_in_words(left)} is not after {field_in_words(right)}",
        lambda one: is_date(one[left]) and is_date(one[right]) and one[left] <= one[right],
        (left, right),
        "before",
    )


def bounded(path: FieldPath, test: str, limit: float, formats: Formats) -> Condition:
    return Condition(
        f"double({written(path)}) {test} {float(limit)!r}",
        f"{field_in_words(path)} {_WORDS[test]} {_shown(path, limit, formats)}",
        lambda one: is_number(one[path]) and _ORDERS[test](one[path], limit),
        (path,),
    )


def aged(path: FieldPath, test: str, days: int, *, is_day: bool) -> Condition:
    """`path` starts with AGE. An age is in whole days, so "at most 3" lasts until the fourth is over."""
    text = written(path[1:]) + (' + "T00:00:00Z"' if is_day else "")
    comparison = f'< duration("{(days + 1) * 24}h")' if test == "<=" else f'>= duration("{days * 24}h")'
    assert path[0] == AGE
    return Condition(
        f"now - timestamp({text}) {comparison}",
        f"{field_in_words(path[1:])} {_WORDS[test]} {days} days ago",
        lambda one: is_number(one[path]) and _ORDERS[test](one[path], days),
        (path,),
    )


def among(path: FieldPath, values: Collection[Any], formats: Formats) -> Condition:
    """ABSENT can be one of the values."""
    present = sorted((one for one in values if one is not ABSENT), key=_as_cel)
    if not present:
        return left_out(path)
    allowed = frozenset(present)
    are_numbers = all(map(is_number, present))
    if are_numbers:
        present.sort()
    # As doubles, two long ids can be equal.
    if are_numbers and max(map(abs, present)) < 2**53:
        cel = f"double({written(path)}) in [{', '.join(repr(float(one)) for one in present)}]"
    elif len(present) == 1:
        cel = f"{written(path)} == {_as_cel(present[0])}"
    else:
        cel = f"{written(path)} in [{', '.join(map(_as_cel, present))}]"
    words = f"{field_in_words(path)} is {_either([_shown(path, one, formats) for one in present])}"
    condition = Condition(cel, words, lambda one: one[path] in allowed, (path,))
    return or_left_out(condition, path) if ABSENT in values else condition


def is_not(path: FieldPath, value: Any, formats: Formats) -> Condition:
    return Condition(
        f"{written(path)} != {_as_cel(value)}",
        f"{field_in_words(path)} is not {_shown(path, value, formats)}",
        lambda one: one[path] not in (value, ABSENT),
        (path,),
    )


def left_out(path: FieldPath) -> Condition:
    return Condition(
        f"!({literal(path[-1])} in {written(path[:-1])})",
        f"{field_in_words(path)} is left out",
        lambda one: one[path] is ABSENT,
        (path,),
    )


def or_left_out(condition: Condition, path: FieldPath) -> Condition:
    return replace(
        condition,
        cel=f"({left_out(path).cel} || {condition.cel})",
        words=f"{condition.words}, or is left out",
        holds=lambda one: one[path] is ABSENT or condition.holds(one),
    )


def is_a_date(path: FieldPath) -> Condition:
    return Condition(
        f"{written(path)}.matches({literal(DATE_PATTERN)})",
        f"{field_in_words(path)} is a date",
        lambda one: is_date(one[path]),
        (path,),
    )


def only_arguments(names: Collection[str]) -> Condition:
    known = frozenset(names)
    return Condition(
        f"arguments.all(name, name in {literal(sorted(known))})",
        "it has no argument that is new",
        lambda one: known.issuperset(one.arguments),
    )


def only_fields_in(lookup_name: str, names: Collection[str]) -> Condition:
    known = frozenset(names)
    path = ("lookups", lookup_name)

    def holds(one: Decided) -> bool:
        record = one.evidence.lookups[lookup_name]
        return isinstance(record, dict) and known.issuperset(record)

    return Condition(
        f"{written(path)}.all(name, name in {literal(sorted(known))})",
        f"{field_in_words(path)} has no field that is new",
        holds,
    )


def only_where(path: FieldPath, value: Any, then: Condition, formats: Formats) -> Condition:
    """A limit that holds for one kind of call."""
    kind = among(path, [value], formats)
    return Condition(
        f"(!({kind.cel}) || {then.cel})",
        f"if {kind.words}, {then.words}",
        lambda one: not kind.holds(one) or then.holds(one),
        (path, *then.paths),
        is_for_one_kind=True,
    )


def has_just_the_fields(path: FieldPath, names: Collection[str]) -> Condition:
    """For an argument that is an object."""
    known = set(names)

    def holds(one: Decided) -> bool:
        found = value_at(one.arguments, path[1:])
        return isinstance(found, dict) and found.keys() == known

    parts = [f"size({written(path)}) == {len(known)}"]
    parts += [f"{literal(name)} in {written(path)}" for name in sorted(known)]
    return Condition(" && ".join(parts), f"{field_in_words(path)} has its usual fields", holds)


def has_label(label: str) -> Condition:
    return Condition(
        f"{literal(label)} in card.labels",
        f"the card has the label “{label}”",
        lambda one: label in labels_of(one),
        (LABELS,),
    )


def lacks_label(label: str) -> Condition:
    return Condition(
        f"!({literal(label)} in card.labels)",
        f"the card lacks the label “{label}”",
        lambda one: LABELS in one.values and label not in labels_of(one),
        (LABELS,),
    )


def only_labels(labels: Collection[str]) -> Condition:
    known = frozenset(labels)
    quoted = [f"“{label}”" for label in sorted(known)]
    return Condition(
        f"card.labels.all(label, label in {literal(sorted(known))})" if known else "size(card.labels) == 0",
        f"the card has no label but {_either(quoted)}" if known else "the card has no label",
        lambda one: LABELS in one.values and known.issuperset(labels_of(one)),
        (LABELS,),
    )


def not_set_by_agent(path: FieldPath) -> Condition:
    return Condition(
        f"!({literal(path[1])} in card.set_by_agent)",
        f"no agent set {field_in_words(path)}",
        lambda one: path in one.values,
    )


def labels_of(one: Decided) -> list[str]:
    return list(one[LABELS].value) if LABELS in one.values else []


def as_cel(conditions: Collection[Condition]) -> str:
    return " && ".join(one.cel for one in conditions)


def _as_cel(value: Any) -> str:
    return value.text if isinstance(value, Whole) else literal(value)


def _shown(path: FieldPath, value: Any, formats: Formats) -> str:
    if value in (None, ""):
        return "empty"
    plain = value.value if isinstance(value, Whole) else value
    shown = one_line(shown_value(plain, format_of(path, formats)), 60)
    return f"“{shown}”" if isinstance(value, str) else shown


def _either(choices: list[str]) -> str:
    return f"{', '.join(choices[:-1])} or {choices[-1]}" if len(choices) > 1 else choices[0]


HAS_A_LABEL = Condition(
    "size(card.labels) > 0", "the card has a label", lambda one: bool(labels_of(one)), (LABELS,)
)
PASSED_A_CHECK = Condition("check.passed", "it has passed a check", lambda one: bool(one["check", "passed"]))
