"""Takes a condition apart, so that people can be told which part of it was not met."""

import re
from dataclasses import dataclass
from functools import lru_cache

from governance.gate.field_paths import STRING

_TOKEN = re.compile(rf"{STRING} | //[^\n]* | && | \|\| | \bin\b | [=!<>]= | [<>?()\[\]{{}}]", re.VERBOSE)
_TESTS = ("in", "==", "!=", "<=", ">=", "<", ">")


@dataclass(frozen=True)
class Comparison:
    left: str
    test: str
    right: str


@dataclass(frozen=True)
class Loop:
    """`entries.all(name, clause)`."""

    entries: str
    name: str
    clause: str


@lru_cache(maxsize=1000)
def clauses_of(source: str) -> list[str]:
    """The parts that must all hold."""
    return _split(source, "&&", unless=("||", "?"))


def alternatives_of(clause: str) -> list[str]:
    """The parts of which one must hold."""
    is_bracketed = clause.startswith("(") and clause.endswith(")") and not _outermost_operators(clause)
    return _split(clause[1:-1] if is_bracketed else clause, "||", unless=("?",))


def as_loop(clause: str) -> Loop | None:
    found = re.fullmatch(r"([\w.]+)\.all\(\s*(\w+)\s*,(.*)\)", clause, re.DOTALL)
    return Loop(found[1], found[2], found[3].strip()) if found and not _outermost_operators(clause) else None


def as_comparison(clause: str) -> Comparison | None:
    operators = _outermost_operators(clause)
    if len(operators) != 1 or operators[0][0] not in _TESTS:
        return None
    test = operators[0]
    return Comparison(
        without_conversion(clause[: test.start()]), test[0], without_conversion(clause[test.end() :])
    )


def _split(source: str, joint: str, *, unless: tuple[str, ...]) -> list[str]:
    """`unless` are the operators that bind more loosely than the joint."""
    operators = _outermost_operators(source)
    joints = (
        [] if any(one[0] in unless for one in operators) else [one for one in operators if one[0] == joint]
    )
    starts = [0, *(one.end() for one in joints)]
    ends = [*(one.start() for one in joints), len(source)]
    return [source[start:end].strip() for start, end in zip(starts, ends, strict=True)]


def without_conversion(side: str) -> str:
    """Without the conversions that the rule form adds."""
    side = side.strip().removesuffix(".lowerAscii()")
    converted = re.fullmatch(r"(?:double|int|string)\(([^()]*)\)", side)
    return converted[1] if converted else side


def _outermost_operators(source: str) -> list[re.Match[str]]:
    operators = []
    depth = 0
    for token in _TOKEN.finditer(source):
        if token[0] in ("(", "[", "{"):
            depth += 1
        elif token[0] in (")", "]", "}"):
            depth -= 1
        elif depth == 0 and token[0][0] not in "\"'/":
            operators.append(token)
    return operators
