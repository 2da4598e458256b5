"""Lays out a JSON value as labelled fields and small tables, so that a record can be read at a glance."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from governance.actions.formats import Formats, format_of, name_in_words, shown_value, without_unit
from governance.gate.field_paths import FieldPath

MAX_COLUMNS = 8


@dataclass(frozen=True)
class ShownField:
    path: FieldPath
    label: str
    text: str = ""
    # For a list of records.
    columns: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)


def readable(value: Any, formats: Formats, root: FieldPath) -> list[ShownField]:
    """`root` is the value's own path, by which formats are found."""
    return list(_fields(value, formats, root, len(root)))


def _fields(value: Any, formats: Formats, path: FieldPath, root_length: int) -> Iterator[ShownField]:
    label = " › ".join(map(_label, path[root_length:])) or "Entries"
    records = _as_records(value) if len(path) > root_length or isinstance(value, list) else []
    if records:
        names = list(dict.fromkeys(name for record in records for name in record))
        rows = [
            [
                _text(record[name], format_of((*path, name), formats)) if name in record else ""
                for name in names
            ]
            for record in records
        ]
        yield ShownField(path, label, columns=list(map(_label, names)), rows=rows)
    elif isinstance(value, dict) and (value or len(path) == root_length):
        for name, inner in value.items():
            yield from _fields(inner, formats, (*path, name), root_length)
    else:
        format_name = format_of(path, formats)
        if format_name:
            label = without_unit(label.lower()).capitalize() if " › " not in label else label
        yield ShownField(path, label, _text(value, format_name))


def _as_records(value: Any) -> list[dict[str, Any]]:
    """Those of a list, or of an object that keeps them by their ids. Empty if it is no table."""
    is_keyed = isinstance(value, dict) and all(
        isinstance(one, dict) and key in one.values() for key, one in value.items()
    )
    entries = list(value.values()) if is_keyed else value
    if not isinstance(entries, list) or not all(isinstance(one, dict) and one for one in entries):
        return []
    return entries if len({name for one in entries for name in one}) <= MAX_COLUMNS else []


def _text(value: Any, format_name: str) -> str:
    if isinstance(value, list) and value:
        entries = [shown_value(one, format_name) for one in value]
        is_short = all(len(one) < 30 and "," not in one for one in entries)
        return (", " if is_short else "\n").join(entries)
    return "" if value is None else shown_value(value, format_name)


def _label(name: str) -> str:
    return name_in_words(name).capitalize() or name
