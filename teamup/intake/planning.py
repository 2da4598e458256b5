"""Works out what importing each row would do. It only reads."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from teamup.board.models import (
    MAX_LABEL_LENGTH,
    MAX_LABELS,
    MAX_TEXT_LENGTH,
    MAX_TITLE_LENGTH,
    Priority,
    WorkItem,
)
from teamup.ground.ids import new_id, parse_id
from teamup.ground.rows import lock
from teamup.ground.text import one_line, shorten
from teamup.intake import dates
from teamup.intake.mapping import ALIASES, OWN_ID, Mapping, cells_of
from teamup.intake.models import ImportedRow
from teamup.intake.tables import Table, plain
from teamup.teams.models import Team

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


@dataclass(slots=True)
class Planned:
    line: int
    key: str
    card_id: UUID
    # By the card's own field names.
    values: dict[str, Any]
    notes: list[str]
    parent_name: str = ""
    outcome: str = Outcome.CREATED

    @property
    def title(self) -> str:
        return str(self.values["title"])


def plan_rows(table: Table, mapping: Mapping, team: Team) -> list[Planned]:
    """Each row as a card would have it, with its parent found. It is not compared with the board yet."""
    read = {name: cells_of(table, header) for name, header in mapping.columns.items() if header}
    aliases, own_id = [cells_of(table, name) for name in ALIASES], cells_of(table, OWN_ID)
    board = WorkItem.objects.filter(team=team).values_list("pk", "external_key", "parent")
    ids, parents = {key: pk for pk, key, _ in board if key}, {pk: parent for pk, _, parent in board}
    planned, lines, untitled = [], dict[str, int](), Counter[str]()
    for line, cells in table.rows:
        found = {name: [_unguarded(one, mapping) for one in reader(cells)] for name, reader in read.items()}
        row = _read_row(line, found, mapping)
        if not row.key:
            # So that importing it again finds the same cards. Rows with one title are told apart by their order.
            untitled[row.title] += 1
            row.key = f"~{_hash(row.title)}-{untitled[row.title]}"
        if len(cells) > len(table.header) + table.unnamed_columns:
            row.notes, row.outcome = (
                ["It has more cells than the header. Put text with a separator in it in quotation marks."],
                Outcome.SKIPPED,
            )
        elif row.outcome != Outcome.SKIPPED and lines.setdefault(row.key, line) != line:
            row.notes, row.outcome = [f"Row {lines[row.key]} has the same key."], Outcome.SKIPPED
        if row.outcome != Outcome.SKIPPED:
            own = parse_id(next(iter(own_id(cells)), None))
            row.card_id = ids[row.key] = own if own and own in parents else ids.get(row.key, row.card_id)
            ids |= {f"\0{alias}": row.card_id for reader in aliases for alias in reader(cells)}
        planned.append(row)
    for row in planned if "parent" in read else ():
        _find_parent(row, ids, parents)
    return planned


def compare(
    rows: Sequence[Planned], *, file_wins: bool, locks: bool = False
) -> list[tuple[Planned, WorkItem | None, dict[str, Any]]]:
    """Sets each row's outcome, and gives its card and what to change in it.

    A field changes only if the file's value differs from the last import's, so local edits survive.
    """
    cards = lock(WorkItem.objects.all()) if locks else WorkItem.objects.all()
    present, compared = cards.in_bulk([row.card_id for row in rows]), []
    for row in rows:
        card, changes = present.get(row.card_id), {}
        if card and row.outcome != Outcome.SKIPPED:
            conflicts = []
            for name, value in row.values.items():
                ours, theirs = _hash(getattr(card, name)), _hash(value)
                # With no earlier import to go by, whatever the board has was put there by someone.
                base = card.imported.get(name, _hash(""))
                if theirs == ours or (theirs == base and name in card.imported):
                    continue
                if ours == base or file_wins:
                    changes[name] = value
                else:
                    conflicts.append(name)
            row.outcome = Outcome.CONFLICT if conflicts else Outcome.UPDATED if changes else Outcome.UNCHANGED
            row.notes += [
                f"Its {_label(name)} was changed here, and differs from the file{_quoted(row.values[name])}. Ours is kept."
                for name in conflicts
            ]
            # A conflict keeps its old base, so that it is shown again until the two agree.
            changes["imported"] = card.imported | baseline(
                {name: value for name, value in row.values.items() if name not in conflicts}
            )
        compared.append((row, card, changes))
    return compared


def baseline(values: dict[str, Any]) -> dict[str, str]:
    return {name: _hash(value) for name, value in values.items()}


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
    row = Planned(line, _key(first.get("key", "")), new_id(), values, notes, _key(first.get("parent", "")))
    if not title:
        row.notes, row.outcome = ["It has no title."], Outcome.SKIPPED
    return row


def _find_parent(row: Planned, ids: dict[str, UUID], parents: dict[UUID, Any]) -> None:
    parent = ancestor = ids.get(row.parent_name) or ids.get(f"\0{row.parent_name}")
    seen = {row.card_id}
    while ancestor and ancestor not in seen:
        seen.add(ancestor)
        ancestor = parents.get(ancestor)
    if ancestor or (row.parent_name and not parent):
        row.notes.append(
            f"Its parent {row.parent_name} {'is also below it' if ancestor else 'was not found'}, so it was left out."
        )
    elif row.outcome != Outcome.SKIPPED:
        row.values["parent_id"] = parents[row.card_id] = parent


def _key(text: str) -> str:
    issue = re.fullmatch(r"https://[^/]+/([^/]+/[^/]+)/(?:issues|pull)/(\d+)", text)
    return f"{issue[1]}#{issue[2]}" if issue else one_line(text, 200)


def _unguarded(cell: str, mapping: Mapping) -> str:
    """Our own exports, and Linear's, put an apostrophe before what looks like a formula."""
    return (
        cell[1:]
        if mapping.product in ("TeamUp", "Linear") and re.match(r"'\s*[=+@＝＋－＠-]", cell)
        else cell
    )


def _hash(value: Any) -> str:
    return hashlib.blake2b(str(value or "").encode(), digest_size=8).hexdigest()


def _label(name: str) -> str:
    return next((label for label, column in COLUMNS.items() if column == name), name.replace("_on", " date"))


def _quoted(value: Any) -> str:
    return f", which has “{one_line(str(value), 80)}”" if value and not isinstance(value, UUID) else ""
