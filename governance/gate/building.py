"""Builds a condition from a form's rows: an argument, a test and a value."""

import json
import re
from collections.abc import Sequence
from typing import Any

from teamup.ground.errors import Invalid

# Each test's words, and its CEL for an argument `{0}` and a value `{1}`.
TESTS = {
    "is": ("is", "{0} == {1}"),
    "is_not": ("is not", "{0} != {1}"),
    "contains": ("contains", "{0}.lowerAscii().contains({1})"),
    "starts": ("starts with", "{0}.lowerAscii().startsWith({1})"),
    "ends": ("ends with", "{0}.lowerAscii().endsWith({1})"),
    "at_most": ("is at most", "double({0}) <= {1}"),
    "above": ("is more than", "double({0}) > {1}"),
    "requester": ("is the card's own requester", "{0}.lowerAscii() == run.requester.lowerAscii()"),
    "absent": ("is left out", ""),
}
_RESERVED = frozenset(
    ("in", "true", "false", "null", "as", "if", "for", "let", "var", "else", "function", "import", "return")
)


def argument(name: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name not in _RESERVED
    return f"arguments.{name}" if is_plain else f"arguments[{literal(name)}]"


def literal(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def condition_of(rows: Sequence[Sequence[str]], schemas: Sequence[dict[str, Any]], *, allows: bool) -> str:
    """`schemas` are those of the actions that the rule can meet."""
    return " && ".join(_clause(name, test, value, schemas, allows) for name, test, value in rows) or "true"


def _clause(name: str, test: str, written: str, schemas: Sequence[dict[str, Any]], allows: bool) -> str:
    if test == "absent":
        return f"!({literal(name)} in arguments)"
    described = next(
        (part for schema in schemas if isinstance(part := schema.get("properties", {}).get(name), dict)), {}
    )
    is_list = described.get("type") == "array"
    kind = (described.get("items") or {} if is_list else described).get("type", "")
    clause = TESTS[test][1].format("one" if is_list else argument(name), literal(_value(test, written, kind)))
    # To be let through, every entry must pass. To be stopped, one is enough.
    return f"{argument(name)}.{'all' if allows else 'exists'}(one, {clause})" if is_list else clause


def _value(test: str, written: str, kind: Any) -> Any:
    is_number = re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", written)
    if test in ("at_most", "above"):
        if not is_number:
            raise Invalid(f"“{written}” is not a number. Write it as 1250.50.")
        return float(written)
    if test not in ("is", "is_not"):
        return written.lower()
    if kind != "string" and is_number:
        return float(written) if is_number[1] else int(written)
    return {"true": True, "false": False}.get(written, written) if kind != "string" else written
