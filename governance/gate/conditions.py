"""Conditions and other expressions, in the Common Expression Language."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from governance.gate.empty_values import with_empty_equal_to_nothing
from governance.gate.field_paths import absent_names, paths_under
from teamup.ground.errors import Invalid
from teamup.ground.text import one_line

VARIABLES = ("action", "risk", "arguments", "seat", "team", "run", "lookups", "card", "check", "now")
# Loops within loops multiply, and every proposal waits for them.
MAX_LOOPS = 3
_FUNCTIONS = (
    *("size", "contains", "startsWith", "endsWith", "matches", "lowerAscii"),
    *("int", "uint", "double", "string", "bytes", "type", "timestamp", "duration"),
)
_LOOP = re.compile(r"\.\s*(?:all|exists|exists_one|map|filter)\s*\(\s*(\w+)")


class ConditionFailed(Exception):
    """Its message may reach the agent, so it never quotes a value that was looked up."""


class FieldMissing(ConditionFailed):
    def __init__(self, name: str) -> None:
        super().__init__(f"there is no field “{name}”")
        self.name = name


class _NoTruthValue(ConditionFailed):
    pass


def check_expression(source: str, field: str, variables: Sequence[str] = VARIABLES) -> None:
    """Raises Invalid for that field."""
    try:
        program = _program(source)
    except ValueError as error:
        place = re.search(
            r"<input>:(\d+):(\d+): (?:Syntax error: )?(.*?)(?: expecting|$)", str(error), re.MULTILINE
        )
        line, column, cause = place.groups() if place else (1, 1, "it can't be read")
        cause = cause.replace("mismatched input '<EOF>'", "it ends too early")
        raise _refusal(field, line, column, cause) from None
    loops = _LOOP.findall(source)
    if len(loops) > MAX_LOOPS:
        raise Invalid.field(field, f"A condition has at most {MAX_LOOPS} loops, such as .all() or .exists().")
    for used, known in ((program.variables(), (*variables, *loops)), (program.functions(), _FUNCTIONS)):
        for name in used:
            if name[0].isalpha() and name not in known:
                found = re.search(rf"\b{re.escape(name)}\b", source)
                before = source[: found.start() if found else 0].split("\n")
                cause = f"“{name}” is unknown. Use one of: {', '.join(known)}"
                raise _refusal(field, len(before), len(before[-1]) + 1, cause)


def check_condition(source: str) -> None:
    check_expression(source, "when")
    # The library checks no types, so the condition is tried once on empty values.
    try:
        holds(source, {name: "" if name in ("action", "risk") else {} for name in VARIABLES})
    except _NoTruthValue as error:
        raise _refusal("when", 1, 1, f"{error}. Compare it with something") from None
    except ConditionFailed:
        # A real proposal may have the field that is missing here.
        pass


@lru_cache(maxsize=2000)
def variables_of(source: str) -> tuple[str, ...]:
    # Rules that were written before there was a `card` may use that name for a loop's entry.
    shadowed = set(_LOOP.findall(source)) & {"lookups", "card", "check", "now"}
    return tuple(name for name in _program(source).variables() if name in VARIABLES and name not in shadowed)


def value_of(source: str, values: dict[str, Any]) -> Any:
    """Raises ConditionFailed."""
    try:
        return _program(source).execute(
            values | {"lowerAscii": str.lower} if "lowerAscii" in source else values
        )
    except KeyError as missing:
        name = str(missing.args[0])
        if "lookups" in values and name not in source:
            raise ConditionFailed("it looks for an entry that is not there") from None
        raise FieldMissing(name) from None
    except TypeError:
        raise ConditionFailed("it compares or combines values of different types") from None
    except Exception as error:
        cause = "a value does not have the form that it needs" if "lookups" in values else str(error)
        raise ConditionFailed(one_line(cause, 80)) from None


def holds(source: str, values: dict[str, Any]) -> bool:
    """Raises ConditionFailed. One that is about an argument that isn't there just does not hold."""
    try:
        answer = value_of(_as_it_runs(source), values)
    except FieldMissing as missing:
        if missing.name not in absent_names("arguments", source, values.get("arguments")):
            raise
        # CEL tells of one error only, and a missing argument must not hide a gap in a lookup.
        if "lookups" in values and (gaps := absent_names("lookups", source, values["lookups"])):
            raise FieldMissing(min(gaps)) from None
        return False
    if not isinstance(answer, bool):
        raise _NoTruthValue("its value is neither true nor false")
    return answer


def foregone_outcome(source: str, known: dict[str, Any]) -> bool | None:
    """The condition's value if the known variables settle it, and None if it depends on the others.

    In CEL, `false && x` is false and `true || x` is true in either order, even where `x` can't be worked out.
    """
    try:
        return holds(source, known)
    except ConditionFailed:
        return None


def argument_paths(source: str) -> list[list[str]]:
    return paths_under("arguments", source)


def lookup_paths(source: str) -> list[list[str]]:
    """Each starts with a lookup's name, unless it is a use of them all."""
    return paths_under("lookups", source) if "lookups" in variables_of(source) else []


@lru_cache(maxsize=2000)
def _as_it_runs(source: str) -> str:
    reads_facts = not {"lookups", "card"}.isdisjoint(variables_of(source))
    return with_empty_equal_to_nothing(source) if reads_facts else source


@lru_cache(maxsize=2000)
def _program(source: str) -> Any:
    import cel

    return cel.compile(source)


def _refusal(field: str, line: object, column: object, cause: str) -> Invalid:
    return Invalid.field(field, f"Line {line}, column {column}: {cause}.")
