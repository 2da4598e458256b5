"""What a table's columns, statuses and people mean here: our guesses, under what a person chose."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from teamup.board.models import Column, Stage
from teamup.ground.errors import Invalid
from teamup.intake import dates
from teamup.intake.tables import Table, plain
from teamup.teams.models import Seat, Team

# Each field's label, and the plain headers that mean it, best first.
FIELDS = {
    "title": ("Title", "title summary name task subject issue titel titre titulo título"),
    "description": ("Description", "description body details notes beschreibung descripción"),
    "key": ("Key", "issuekey key identifier id number url htmlurl"),
    "parent": ("Parent", "parentkey parentissue parent parentid epiclink"),
    "status": ("Status", "status state column"),
    "assignee": ("Assignee", "assignee assignees assignedto owner"),
    "priority": ("Priority", "priority priorität priorité"),
    "labels": ("Labels", "labels label tags"),
    "due_on": ("Due date", "duedate due dueon deadline targetdate"),
}
# Other names of a row, by which a parent may be given.
ALIASES = ("issueid", "uuid")
OWN_ID = "teamupid"
KNOWN_HEADERS = frozenset(
    (*(name for _, names in FIELDS.values() for name in names.split()), *ALIASES, OWN_ID)
)
_SIGNATURES = {
    "TeamUp": {OWN_ID},
    "Jira": {"summary", "issuekey"},
    "Linear": {"id", "team", "title", "status"},
    "GitHub": {"title", "assignees"},
}
# The products that write descriptions in Markdown. Jira has its own markup, and a spreadsheet has none.
_WRITE_MARKDOWN = ("TeamUp", "Linear", "GitHub")
_STAGES = {
    Stage.DONE: "done closed resolved complete completed canceled cancelled duplicate wontdo released",
    Stage.DOING: "inprogress started doing indevelopment active",
    Stage.REVIEW: "inreview review codereview qa testing blocked",
}
MAX_DISTINCT = 200


@dataclass(frozen=True)
class Mapping:
    product: str
    # A field's header. Jira repeats a header for each label, so all of that name are read.
    columns: dict[str, str]
    # By the file's own words.
    statuses: dict[str, Column]
    people: dict[str, Seat | None]
    date_order: str | None
    # What must be answered before the import can start.
    questions: list[str]

    @property
    def has_plain_descriptions(self) -> bool:
        return self.product not in _WRITE_MARKDOWN

    def as_choices(self) -> dict[str, dict[str, str]]:
        """Spelled as a person's choices are."""
        return {
            "columns": self.columns,
            "statuses": {status: column.key for status, column in self.statuses.items()},
            "people": {name: str(seat.pk) if seat else "" for name, seat in self.people.items()},
        }


def cells_of(table: Table, header: str) -> Callable[[list[str]], list[str]]:
    places = [place for place, name in enumerate(table.header) if header and plain(name) == plain(header)]
    return lambda cells: [cells[place] for place in places if place < len(cells) and cells[place]]


def guess_columns(table: Table) -> dict[str, str]:
    headers = {plain(name): name for name in reversed(table.header)}
    return {
        name: next((headers[one] for one in names.split() if one in headers), "")
        for name, (_, names) in FIELDS.items()
    }


def map_table(table: Table, team: Team, choices: dict[str, Any]) -> Mapping:
    headers = {plain(name): name for name in reversed(table.header) if plain(name)}
    columns = guess_columns(table) | {
        name: headers.get(plain(header), header)
        for name, header in choices.get("columns", {}).items()
        if name in FIELDS
    }
    if missing := [header for header in columns.values() if header and plain(header) not in headers]:
        raise Invalid.field("columns", f"The file has no column “{missing[0]}”.")

    def distinct(name: str) -> list[str]:
        read = cells_of(table, columns[name])
        return list(dict.fromkeys(value for _, cells in table.rows for value in read(cells)[:1]))

    board, seats = list(team.columns.all()), list(team.seats.select_related("member__user").order_by("pk"))
    by_key, by_id = {column.key: column for column in board}, {str(seat.pk): seat for seat in seats}
    by_name = {plain(name): seat for seat in seats for name in (seat.name, seat.slug)}
    by_name |= {
        plain(name): seat
        for seat in seats
        if seat.member
        for name in (seat.member.user.name, seat.member.user.email)
        if name
    }
    chosen_statuses, chosen_people = choices.get("statuses", {}), choices.get("people", {})
    dues = distinct("due_on")
    order = choices.get("date_order") or dates.order_of(dues)
    questions = [] if columns["title"] else ["Which column has the titles?"]
    if order is None:
        questions.append(
            f"Does the day or the month come first in a date such as {next(one for one in dues if dates.order_of([one]) != '')}?"
        )
    return Mapping(
        next((name for name, signature in _SIGNATURES.items() if signature <= set(headers)), ""),
        columns,
        {
            status: by_key.get(chosen_statuses.get(status)) or _column_like(status, board)
            for status in distinct("status")
        },
        {
            name: by_id.get(chosen_people[name]) if name in chosen_people else by_name.get(plain(name))
            for name in distinct("assignee")
        },
        order,
        questions,
    )


def _column_like(status: str, board: list[Column]) -> Column:
    word = plain(status)
    stage = next((stage for stage, words in _STAGES.items() if word in words.split()), Stage.TODO)
    named = (column for column in board if word in (plain(column.name), plain(column.key)))
    return next(named, None) or next((column for column in board if column.stage == stage), board[0])
