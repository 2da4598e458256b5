"""Reads each row of a table as a card would have it. `matching` and `comparing` fill in the rest."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID

from teamup.board.models import MAX_LABEL_LENGTH, MAX_LABELS, MAX_TEXT_LENGTH, MAX_TITLE_LENGTH, Priority
from teamup.ground.ids import new_id, parse_id
from teamup.ground.text import one_line, shorten
from teamup.intake import dates
from teamup.intake.keys import key_from_title, read_key
from teamup.intake.mapping import ALIASES, FIELDS, OWN_ID, Mapping, cells_of
from teamup.intake.models import ImportedRow
from teamup.intake.tables import Table, plain

Outcome = ImportedRow.Outcome
# The card's column for each field that an import sets.
COLUMNS = {"status": "column_id", "assignee": "seat_id", "parent": "parent_id"}
_PRIORITIES = {
    Priority.URGENT: "urgent highest blocker critical p0 1",
    Priority.HIGH: "high major p1 2",
    Priority.MEDIUM: "medium normal p2 3",
    Priority.LOW: "low lowest minor trivial p3 p4 4",
    "": "nopriority none 0",
}
_PRIORITY_OF = {word: priority for priority, words in _PRIORITIES.items() for word in words.split()}


class Difference(NamedTuple):
    """Between a card and its row, in one of the card's own fields."""

    field: str
    old: Any
    new: Any
    is_conflict: bool


@dataclass(slots=True)
class Planned:
    line: int
    # By the card's own field names.
    values: dict[str, Any]
    notes: list[str]
    key_in_file: str
    # The same, or one that is made up where that is missing.
    key: str
    # None if the file has no column for parents.
    parent_name: str | None
    aliases: list[str] = field(default_factory=list)
    # From our own export.
    own_id: UUID | None = None

    # Of the card that it matches, or that it will make.
    card_id: UUID = field(default_factory=new_id)
    # The key and source that its card gets, if they are new to it.
    new_origin: dict[str, str] = field(default_factory=dict)
    # False if the card's last import may have been of another row.
    is_last_import_known: bool = True
    is_erased: bool = False
    outcome: str = Outcome.CREATED
    differences: list[Difference] = field(default_factory=list)

    @property
    def title(self) -> str:
        return str(self.values["title"])

    @property
    def is_skipped(self) -> bool:
        return self.outcome == Outcome.SKIPPED

    def skip(self, reason: str) -> None:
        self.notes = [reason]
        self.outcome = Outcome.SKIPPED

    def skip_as_erased(self) -> None:
        self.is_erased = True
        self.skip("Its card was erased here, so it was left out. If you want it back, add it by hand.")


def read_rows(table: Table, mapping: Mapping) -> list[Planned]:
    readers = {name: cells_of(table, header) for name, header in mapping.columns.items() if header}
    alias_readers = [cells_of(table, name) for name in ALIASES]
    read_own_id = cells_of(table, OWN_ID)
    keyless_titles = Counter[str]()
    rows = []
    for line, cells in table.rows:
        found = {name: [_unguarded(one, mapping) for one in read(cells)] for name, read in readers.items()}
        row = _read_row(line, found, mapping)
        row.aliases = [alias for read in alias_readers for alias in read(cells)]
        row.own_id = parse_id(next(iter(read_own_id(cells)), None))
        if not row.key:
            keyless_titles[row.title] += 1
            row.key = key_from_title(row.title, keyless_titles[row.title])
        if len(cells) > len(table.header) + table.unnamed_columns:
            row.skip("It has more cells than the header. Put text with a separator in it in quotation marks.")
        rows.append(row)
    return rows


def field_name(column: str) -> str:
    """What a mapping calls one of a card's own fields."""
    return next((name for name, own in COLUMNS.items() if own == column), column)


def field_label(column: str) -> str:
    return FIELDS[field_name(column)][0]


def _read_row(line: int, found: dict[str, list[str]], mapping: Mapping) -> Planned:
    first = {name: values[0] if values else "" for name, values in found.items()}
    title, notes = " ".join(first.get("title", "").split()), []
    values: dict[str, Any] = {"title": shorten(title, MAX_TITLE_LENGTH)}
    if "description" in first:
        values["description"] = shorten(first["description"], MAX_TEXT_LENGTH)
    notes += [
        f"Its {name} was cut to {limit:,} characters."
        for name, limit in (("title", MAX_TITLE_LENGTH), ("description", MAX_TEXT_LENGTH))
        if len(first.get(name, "")) > limit
    ]
    if column := mapping.statuses.get(first.get("status", "")):
        values["column_id"] = column.pk
    if "assignee" in first:
        values["seat_id"] = seat.pk if (seat := mapping.people.get(first["assignee"])) else None
    if "labels" in first:
        labels = list(
            dict.fromkeys(
                one_line(part, MAX_LABEL_LENGTH)
                for cell in found["labels"]
                for part in re.split("[,;\n]", cell)
                if part.strip()
            )
        )
        values["labels"] = labels[:MAX_LABELS]
        notes += [f"Only its first {MAX_LABELS} labels were kept."] * (len(labels) > MAX_LABELS)
    if "priority" in first:
        if (priority := _PRIORITY_OF.get(plain(first["priority"]) or "none")) is None:
            notes.append(
                f"The priority “{one_line(first['priority'], 40)}” is not known, so it was left out."
            )
        else:
            values["priority"] = str(priority)
    if "due_on" in first:
        try:
            values["due_on"] = (
                dates.read_date(first["due_on"], mapping.date_order or "") if first["due_on"] else None
            )
        except ValueError:
            notes.append(f"“{one_line(first['due_on'], 40)}” is not a date, so it was left out.")
    key = read_key(first.get("key", ""))
    parent_name = read_key(first["parent"]) if "parent" in first else None
    row = Planned(line, values, notes, key_in_file=key, key=key, parent_name=parent_name)
    if not title:
        row.skip("It has no title.")
    return row


def _unguarded(cell: str, mapping: Mapping) -> str:
    """Our own exports, and Linear's, put an apostrophe before what looks like a formula."""
    return (
        cell[1:]
        if mapping.product in ("TeamUp", "Linear") and re.match(r"'\s*[=+@＝＋－＠-]", cell)
        else cell
    )
