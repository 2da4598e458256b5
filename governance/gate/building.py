"""Builds a condition from a form's rows: a field, a test, and a value or another field."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from governance.gate.conditions import VARIABLES
from governance.gate.field_paths import FieldPath, as_path, written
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
    "same_as": ("is the same as the field", "{0} == {1}"),
    "differs_from": ("differs from the field", "{0} != {1}"),
    "at_most_field": ("is at most the field", "double({0}) <= double({1})"),
    "above_field": ("is more than the field", "double({0}) > double({1})"),
    "requester": ("is the card's own requester", "{0}.lowerAscii() == run.requester.lowerAscii()"),
    "absent": ("is left out", ""),
}
Samples = Mapping[FieldPath, Any]
FIELD_TESTS = ("same_as", "differs_from", "at_most_field", "above_field")


def argument(name: str) -> str:
    return written(("arguments", name))


def path_of(name: str, schemas: Sequence[dict[str, Any]]) -> FieldPath:
    """A name that does not start with a variable is an argument's."""
    path = as_path(name)
    is_an_argument = any(name in schema.get("properties", {}) for schema in schemas)
    is_a_path = path and len(path) > 1 and path[0] in VARIABLES and not is_an_argument
    return path if path and is_a_path else ("arguments", name)


def literal(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def condition_of(
    rows: Sequence[Sequence[str]],
    schemas: Sequence[dict[str, Any]],
    *,
    allows: bool,
    samples: Samples | None = None,
) -> str:
    """`schemas` are those of the actions that the rule can meet."""
    clauses = (_clause(name, test, value, schemas, samples or {}, allows) for name, test, value in rows)
    return " && ".join(clauses) or "true"


def _clause(
    name: str, test: str, typed: str, schemas: Sequence[dict[str, Any]], samples: Samples, allows: bool
) -> str:
    path = path_of(name, schemas)
    if test == "absent":
        return f"!({literal(path[-1])} in {written(path[:-1])})"
    described = _schema_at(path, schemas, samples)
    is_list = described.get("type") == "array"
    kind = (described.get("items") or {} if is_list else described).get("type", "")
    field = "one" if is_list else written(path)
    if test in FIELD_TESTS:
        clause = _tie(field, test, written(path_of(typed, schemas)))
    elif test == "requester" and path[0] != "arguments":
        # A record is the requester's own only if it is known who that is.
        clause = _tie(field, "same_as", "card.requester")
    else:
        clause = TESTS[test][1].format(field, literal(_value(test, typed, kind)))
    # To be let through, every entry must pass. To be stopped, one is enough. A label is one that the card has.
    needs_all = test == "is_not" if path == ("card", "labels") else allows
    return f"{written(path)}.{'all' if needs_all else 'exists'}(one, {clause})" if is_list else clause


def _tie(field: str, test: str, other: str) -> str:
    if "card.requester" in (field, other):
        return TESTS[test][1].format(f"{field}.lowerAscii()", f"{other}.lowerAscii()")
    return TESTS[test][1].format(field, other)


def _schema_at(path: FieldPath, schemas: Sequence[dict[str, Any]], samples: Samples) -> dict[str, Any]:
    """Nothing describes a lookup's result, so its types are read from a sample."""
    if path[0] == "arguments" and len(path) == 2:
        parts = (schema.get("properties", {}).get(path[1]) for schema in schemas)
        return next((part for part in parts if isinstance(part, dict)), {})
    sample = samples.get(path)
    if path == ("card", "labels") or isinstance(sample, list):
        is_of_text = all(isinstance(one, str) for one in sample or ()) if isinstance(sample, list) else True
        return {"type": "array", "items": {"type": "string" if is_of_text else ""}}
    return {"type": "string"} if path[0] == "card" or isinstance(sample, str) else {}


def _value(test: str, typed: str, kind: Any) -> Any:
    is_number = re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", typed)
    if test in ("at_most", "above"):
        if not is_number:
            raise Invalid(f"“{typed}” is not a number. Write it as 1250.50.")
        return float(typed)
    if test not in ("is", "is_not"):
        return typed.lower()
    if kind != "string" and is_number:
        return float(typed) if is_number[1] else int(typed)
    return {"true": True, "false": False}.get(typed, typed) if kind != "string" else typed
