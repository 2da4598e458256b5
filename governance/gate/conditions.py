"""A rule's condition, in the Common Expression Language."""

import json
import re
from functools import lru_cache
from typing import Any

from teamup.ground.errors import Invalid
from teamup.ground.text import one_line

VARIABLES = ("action", "risk", "arguments", "seat", "team", "run")
# Loops within loops multiply, and every proposal waits for them.
MAX_LOOPS = 3
_FUNCTIONS = (
    *("size", "contains", "startsWith", "endsWith", "matches", "lowerAscii"),
    *("int", "uint", "double", "string", "bytes", "type", "timestamp", "duration"),
)
_LOOP = re.compile(r"\.\s*(?:all|exists|exists_one|map|filter)\s*\(\s*(\w+)")

_STEP = re.compile(r"""\s*(?:\.\s*(\w+)|\[\s*(?:("(?:[^"\\]|\\["\\n])*")|'([^']*)'|([0-9]+))\s*\])""")
# Strings and comments are matched too, so that what stands in them is not taken for a use of the arguments.
_USE_OF_ARGUMENTS = re.compile(
    r"""
    (?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*') (?P<is_tested>\s*in\s+arguments\b(?!\s*[.\[]))?
    | //[^\n]*
    | (?P<start>(?<![\w.])arguments\b)
    """,
    re.VERBOSE,
)


class ConditionFailed(Exception):
    pass


class _NoTruthValue(ConditionFailed):
    pass


def check_condition(source: str) -> None:
    try:
        program = _program(source)
    except ValueError as error:
        place = re.search(
            r"<input>:(\d+):(\d+): (?:Syntax error: )?(.*?)(?: expecting|$)", str(error), re.MULTILINE
        )
        line, column, cause = place.groups() if place else (1, 1, "it can't be read")
        raise _refusal(line, column, cause.replace("mismatched input '<EOF>'", "it ends too early")) from None
    loops = _LOOP.findall(source)
    if len(loops) > MAX_LOOPS:
        raise Invalid.field(
            "when", f"A condition has at most {MAX_LOOPS} loops, such as .all() or .exists()."
        )
    for used, known in ((program.variables(), (*VARIABLES, *loops)), (program.functions(), _FUNCTIONS)):
        for name in used:
            if name[0].isalpha() and name not in known:
                found = re.search(rf"\b{re.escape(name)}\b", source)
                before = source[: found.start() if found else 0].split("\n")
                raise _refusal(
                    len(before), len(before[-1]) + 1, f"“{name}” is unknown. Use one of: {', '.join(known)}"
                )
    # The library checks no types, so the condition is tried once on empty values.
    try:
        holds(source, {name: "" if name in ("action", "risk") else {} for name in VARIABLES})
    except _NoTruthValue as error:
        raise _refusal(1, 1, f"{error}. Compare it with something") from None
    except ConditionFailed:
        # A real proposal may have the field that is missing here.
        pass


@lru_cache(maxsize=1000)
def variables_of(source: str) -> tuple[str, ...]:
    return tuple(name for name in _program(source).variables() if name in VARIABLES)


def holds(source: str, values: dict[str, Any]) -> bool:
    """Raises ConditionFailed. One that is about an argument that isn't there just does not hold."""
    try:
        answer = _program(source).execute(
            values | {"lowerAscii": str.lower} if "lowerAscii" in source else values
        )
    except KeyError as missing:
        name = str(missing.args[0])
        if name in _absent_arguments(source, values.get("arguments")):
            return False
        raise ConditionFailed(f"there is no field “{name}”") from None
    except TypeError:
        raise ConditionFailed("it compares or combines values of different types") from None
    except Exception as error:
        raise ConditionFailed(one_line(str(error), 80)) from None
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
    """The arguments that a condition names, each as its steps: `arguments.to.name` is ["to", "name"].

    A use of them all, as in `size(arguments)`, has no steps.
    """
    paths = []
    for use in _USE_OF_ARGUMENTS.finditer(source):
        if use["is_tested"]:
            paths.append([] if "\\" in use["string"] else [use["string"][1:-1]])
        elif use["start"]:
            paths.append(_names_after(source, use.end()))
    return paths


def _names_after(source: str, place: int) -> list[str]:
    """They end at an index into a list, or at a method such as `.contains()`."""
    names = []
    while step := _STEP.match(source, place):
        place = step.end()
        if step[4] or source[place:].lstrip().startswith("("):
            break
        names.append(_key_of(step))
    return names


def _key_of(step: re.Match[str]) -> str:
    plain, quoted, single, _ = step.groups()
    return json.loads(quoted, strict=False) if quoted else plain or single


def _absent_arguments(source: str, arguments: Any) -> set[str]:
    """Where each path that starts at `arguments` ends early. A gap in one entry of a loop is not among them."""
    absent = set()
    for start in re.finditer(r"(?<![\w.])arguments\b", source):
        value, place = arguments, start.end()
        while step := _STEP.match(source, place):
            key = _key_of(step)
            number = step[4]
            if isinstance(value, list) and number and int(number) < len(value):
                value = value[int(number)]
            elif isinstance(value, dict) and key in value:
                value = value[key]
            else:
                absent.add(key)
                break
            place = step.end()
    return absent


@lru_cache(maxsize=1000)
def _program(source: str) -> Any:
    import cel

    return cel.compile(source)


def _refusal(line: object, column: object, cause: str) -> Invalid:
    return Invalid.field("when", f"Line {line}, column {column}: {cause}.")
