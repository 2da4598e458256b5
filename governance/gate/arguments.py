"""Checks the argument names and values in a condition against the actions' schemas.

A test of an argument that a call lacks is no error, so a misspelt name would otherwise never be noticed.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import Any

from governance.actions.registry import Action
from governance.connectors.catalog import OutsideAction
from governance.connectors.paths import places
from governance.gate.conditions import argument_paths

Schema = dict[str, Any]
# What a connector puts in the schema for a place in its path that the admin did not describe.
_UNDESCRIBED_PLACE = {"type": ["string", "integer"]}
_TEXT_TESTS = ("contains", "starts", "ends", "requester")
_NUMBER_TESTS = ("at_most", "above")
# For each type but text: how a value of it is written, and what to say of one that is not.
_SPELLINGS = {
    "number": (r"-?[0-9]{1,15}(\.[0-9]+)?", "a number. Write it as 1250.50"),
    "integer": (r"-?[0-9]{1,15}(\.0+)?", "a whole number. Write it as 1250"),
    "boolean": ("true|false", "true or false. Write one of those"),
}


def argument_names(actions: Sequence[Action]) -> list[str]:
    return sorted(_described([action.schema for action in actions]))


def takes_unlisted_arguments(action: Action) -> bool:
    """Whether its schema leaves the names open, so that they can't be checked."""
    if isinstance(action, OutsideAction) and action.schema.get("additionalProperties") is not False:
        from_path = dict.fromkeys(places(action.row.path), _UNDESCRIBED_PLACE)
        if from_path and action.schema.get("properties") == from_path:
            return True
    return _is_open(action.schema)


def unknown_arguments(condition: str, actions: Sequence[Action]) -> dict[str, list[str]]:
    """Each name in the condition that none of the actions takes, with the names that could stand there."""
    unknown = {}
    for path in argument_paths(condition):
        schemas = [action.schema for action in actions]
        is_open = any(takes_unlisted_arguments(action) for action in actions)
        for depth, name in enumerate(path):
            described = _described(schemas)
            if name not in described:
                # Where any name is possible, one that differs only in its case is still a slip.
                if not is_open or name.casefold() in map(str.casefold, described):
                    unknown[".".join(path[: depth + 1])] = sorted(described)
                break
            schemas = described[name]
            is_open = is_open or any(_is_open(schema) for schema in schemas)
    return unknown


def names_no_argument_of(condition: str, action: Action) -> bool:
    """Whether each argument that the condition reads is missing from a schema that lists the action's own."""
    if takes_unlisted_arguments(action):
        return False
    own = argument_names([action])
    return all(path and path[0] not in own for path in argument_paths(condition))


def misfit_of(name: str, test: str, written: str, actions: Sequence[Action]) -> str:
    """Why a row of the rule form can never work for the argument's type. Empty if it can, or that is unknown."""
    described = _described([action.schema for action in actions]).get(name, [])
    misfits = [_misfit(name, test, written, schema) for schema in described]
    return misfits[0] if misfits and all(misfits) else ""


def _misfit(name: str, test: str, written: str, schema: Schema) -> str:
    # A row tests each entry of a list.
    if schema.get("type") == "array" and isinstance(schema.get("items"), dict):
        schema = schema["items"]
    is_comparison = test in ("is", "is_not")
    options = schema.get("enum", [])
    if is_comparison and options and all(isinstance(one, str) for one in options) and written not in options:
        return f"“{name}” is one of: {', '.join(options)}."
    kinds = _types_of(schema)
    if not kinds or not kinds <= _SPELLINGS.keys():
        return ""
    if test in _TEXT_TESTS:
        return f"“{name}” is not text, so this test can't be used on it."
    if test in _NUMBER_TESTS and kinds == {"boolean"}:
        return f"“{name}” is not a number, so this test can't be used on it."
    if is_comparison and not any(re.fullmatch(_SPELLINGS[kind][0], written) for kind in kinds):
        _, advice = _SPELLINGS[max(kinds)]
        return f"“{name}” is {advice}."
    return ""


def _types_of(schema: Schema) -> set[str]:
    kinds: set[str] = set()
    for branch in _branches(schema):
        declared = branch.get("type", [])
        kinds.update([declared] if isinstance(declared, str) else declared)
    return kinds - {"null"}


def closest_name(path: str, names: Sequence[str]) -> str:
    by_folded = {name.casefold(): name for name in names}
    close = get_close_matches(path.rpartition(".")[2].casefold(), by_folded, n=1, cutoff=0.7)
    return by_folded[close[0]] if close else ""


def _described(schemas: Sequence[Schema]) -> dict[str, list[Schema]]:
    """Each property's name, with every schema that is given for it."""
    described: dict[str, list[Schema]] = {}
    for schema in schemas:
        for branch in _branches(schema):
            for name, inner in branch.get("properties", {}).items():
                described.setdefault(name, []).append(inner if isinstance(inner, dict) else {})
    return described


def _is_open(schema: Schema) -> bool:
    branches = list(_branches(schema))
    if any(one.get("additionalProperties") or one.keys() & {"patternProperties", "$ref"} for one in branches):
        return True
    return not any(one.get("properties") or one.get("additionalProperties") is False for one in branches)


def _branches(schema: Any) -> Iterator[Schema]:
    if isinstance(schema, dict):
        yield schema
        for keyword in ("allOf", "anyOf", "oneOf"):
            for branch in schema.get(keyword, ()):
                yield from _branches(branch)
        for keyword in ("then", "else"):
            yield from _branches(schema.get(keyword))
