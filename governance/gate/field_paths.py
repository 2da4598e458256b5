"""Finds the fields that an expression names, such as `lookups.order.email`, and reads them from values."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

# A variable, and then the names of the fields below it.
FieldPath = tuple[str, ...]
ABSENT: Any = object()

STRING = r""" "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' """
_STEP = re.compile(r"""\s*(?:\.\s*(\w+)|\[\s*(?:("(?:[^"\\]|\\["\\n])*")|'([^']*)'|([0-9]+))\s*\])""")
_RESERVED = frozenset(
    ("in", "true", "false", "null", "as", "if", "for", "let", "var", "else", "function", "import", "return")
)


@lru_cache(maxsize=2000)
def paths_under(variable: str, source: str) -> list[list[str]]:
    """Each as its steps below the variable: `arguments.to.name` is ["to", "name"].

    A use of the whole, as in `size(arguments)`, has no steps.
    """
    # Strings and comments are matched too, so that what stands in them is not taken for a use.
    uses = re.finditer(
        rf"""
        (?P<string>{STRING}) (?P<is_tested>\s*in\s+{variable}\b(?!\s*[.\[]))?
        | //[^\n]*
        | (?P<start>(?<![\w.]){variable}\b)
        """,
        source,
        re.VERBOSE,
    )
    paths = []
    for use in uses:
        if use["is_tested"]:
            paths.append([] if "\\" in use["string"] else [use["string"][1:-1]])
        elif use["start"]:
            paths.append(_names_after(source, use.end())[0])
    return paths


def as_path(text: str) -> FieldPath | None:
    """None unless the whole text is one field."""
    variable = re.match(r"\s*([A-Za-z_]\w*)", text)
    if variable is None or variable[1] in _RESERVED:
        return None
    names, end = _names_after(text, variable.end())
    return None if text[end:].strip() else (variable[1], *names)


def written(path: Sequence[str]) -> str:
    """In CEL."""
    steps = (
        f".{name}" if _is_plain(name) else f"[{json.dumps(name, ensure_ascii=False)}]" for name in path[1:]
    )
    return path[0] + "".join(steps)


def value_at(values: Any, path: Sequence[str]) -> Any:
    """ABSENT if the path ends early."""
    for name in path:
        if not isinstance(values, dict) or name not in values:
            return ABSENT
        values = values[name]
    return values


def leaves(value: Any, above: FieldPath) -> Iterator[tuple[FieldPath, Any]]:
    """Each field that is not itself an object with fields, with its value."""
    if isinstance(value, dict) and value:
        for name, inner in value.items():
            yield from leaves(inner, (*above, name))
    else:
        yield above, value


def absent_names(variable: str, source: str, whole: Any) -> set[str]:
    """Where each path that starts at the variable ends early. A gap in one entry of a loop is not among them."""
    absent = set()
    for start in re.finditer(rf"(?<![\w.]){variable}\b", source):
        value = whole
        place = start.end()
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


def _names_after(source: str, place: int) -> tuple[list[str], int]:
    """They end at an index into a list, or at a method such as `.contains()`. Also gives where that is."""
    names = []
    while step := _STEP.match(source, place):
        if step[4] or source[step.end() :].lstrip().startswith("("):
            break
        place = step.end()
        names.append(_key_of(step))
    return names, place


def _key_of(step: re.Match[str]) -> str:
    plain, quoted, single, _ = step.groups()
    return json.loads(quoted, strict=False) if quoted else plain or single


def _is_plain(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)) and name not in _RESERVED
