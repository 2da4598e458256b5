"""Importing a table of work items: a preview, and then a job that writes it in batches. It starts no run."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone

from teamup.board.changes import WorkItemAssigned, WorkItemClosed
from teamup.board.models import Column, Stage, WorkItem
from teamup.ground.actors import Actor
from teamup.ground.errors import Conflict, Invalid
from teamup.ground.events import emit
from teamup.ground.jobs.queue import enqueue
from teamup.ground.jobs.registry import chore, job
from teamup.ground.jobs.runner import Lease
from teamup.ground.journal.writer import record
from teamup.ground.models import Role
from teamup.ground.rows import apply, locked, transition
from teamup.ground.text import one_line, scrub
from teamup.intake.mapping import KNOWN_HEADERS, Mapping, map_table
from teamup.intake.models import ImportedRow, TableImport
from teamup.intake.planning import Planned, baseline, compare, plan_rows
from teamup.intake.tables import Table, read_table
from teamup.teams.access import of_visible_teams, require_works_on
from teamup.teams.models import Seat, Team

IMPORT = "intake.import_table"
BATCH = 500
Status, Outcome = TableImport.Status, ImportedRow.Outcome


@dataclass(frozen=True)
class Preview:
    table: Table
    mapping: Mapping
    rows: list[Planned]

    @property
    def counts(self) -> dict[str, int]:
        return dict(Counter(str(row.outcome) for row in self.rows))


def visible_table_imports(actor: Actor) -> QuerySet[TableImport]:
    actor.require(Role.MEMBER)
    return of_visible_teams(actor, TableImport.objects.select_related("team").defer("content"))


def stage_table(
    *, actor: Actor, team: Team, name: str, content: bytes, choices: dict[str, Any] | None = None
) -> TableImport:
    require_works_on(actor, team.pk)
    staged = TableImport(
        team=team,
        started_by=actor.user,
        name=one_line(scrub(name), 255),
        content=content,
        choices=_last_mapping(team) | (choices or {}),
    )
    _mapped(staged)
    staged.save()
    return staged


def choose(*, actor: Actor, staged: TableImport, choices: dict[str, Any]) -> None:
    require_works_on(actor, staged.team_id)
    staged.choices = choices
    if staged.status == Status.PREVIEW:
        _mapped(staged)
    if not TableImport.objects.filter(pk=staged.pk, status=Status.PREVIEW).update(choices=choices):
        raise Conflict("This import has already started.")


def preview(staged: TableImport) -> Preview:
    table, mapping = _mapped(staged)
    rows = plan_rows(table, mapping, staged.team)
    for start in range(0, len(rows), BATCH):
        compare(rows[start : start + BATCH], file_wins=staged.choices.get("file_wins", False))
    return Preview(table, mapping, rows)


def start_import(*, actor: Actor, staged: TableImport) -> None:
    require_works_on(actor, staged.team_id)
    if staged.status not in (Status.PREVIEW, Status.FAILED):
        raise Conflict("This import has already started.")
    table, mapping = _mapped(staged)
    if mapping.questions:
        raise Invalid(f"{staged.name}: {' '.join(mapping.questions)}", code="ambiguous")
    with transaction.atomic():
        locked(staged.team)
        if TableImport.objects.filter(team=staged.team_id, status=Status.RUNNING).exists():
            raise Conflict("Another import is running on this board. Wait for it.")
        transition(staged, Status.RUNNING, total=len(table.rows), started_by=actor.user)
        enqueue(IMPORT, import_id=str(staged.pk), author=actor.name)
        record(actor, "import.started", staged, name=staged.name, rows=staged.total)


def cards_for_agents(staged: TableImport) -> QuerySet[WorkItem]:
    """Those that it gave to agents, and that nobody has started."""
    own = WorkItem.objects.filter(pk__in=staged.rows.values("card_id"), column__stage=Stage.TODO)
    return own.filter(seat__filler__in=(Seat.Filler.AGENT, Seat.Filler.PIPELINE))


def give_up(*, import_id: str, author: str) -> None:
    TableImport.objects.filter(pk=import_id, status=Status.RUNNING).update(status=Status.FAILED)


@job(IMPORT, gave_up=give_up)
def import_table(lease: Lease, *, import_id: str, author: str) -> None:
    """Each batch commits with its progress, so another worker goes on from where this one stopped."""
    staged = TableImport.objects.select_related("team").filter(pk=import_id, status=Status.RUNNING).first()
    if staged is None:
        return
    actor = replace(Actor.system(), name=author)
    rows = _parents_first(plan_rows(*_mapped(staged), staged.team))
    reported = set(staged.rows.values_list("line", flat=True))
    rows = [row for row in rows if row.line not in reported]
    for start in range(0, len(rows), BATCH):
        with transaction.atomic():
            lease.confirm()
            batch = rows[start : start + BATCH]
            _write(actor, staged, batch)
            apply(staged, {"done": staged.done + len(batch)})
    transition(staged, Status.DONE, content=b"")


def _write(actor: Actor, staged: TableImport, rows: list[Planned]) -> None:
    compared = compare(rows, file_wins=staged.choices.get("file_wins", False), locks=True)
    team = locked(staged.team)
    fresh: list[WorkItem] = []
    columns = {column.pk: column for column in team.columns.all()}
    first = next(
        (column for column in columns.values() if column.stage == Stage.TODO), next(iter(columns.values()))
    )
    bottom = team.work_items.aggregate(last=Max("position"))["last"] or 0
    for row, card, _ in compared:
        if card is None and row.outcome != Outcome.SKIPPED:
            place = {
                "number": team.last_card_number + len(fresh) + 1,
                "position": bottom + len(fresh) + 1,
                "column_id": first.pk,
            }
            source = {"external_key": row.key, "imported": baseline(row.values), "author_name": actor.name}
            made = WorkItem(pk=row.card_id, team=team, **source, **place | row.values)
            made.seat_id = made.seat_id or columns[made.column_id].seat_id
            fresh.append(made)
    # Parents are linked afterwards, because one of them may be in this same batch.
    children = defaultdict(list)
    for card in fresh:
        children[card.parent_id].append(card.pk)
        card.parent_id = None
    WorkItem.objects.bulk_create(fresh)
    for parent_id, keys in children.items():
        if parent_id:
            WorkItem.objects.filter(pk__in=keys).update(parent_id=parent_id)
    Team.objects.filter(pk=team.pk).update(last_card_number=team.last_card_number + len(fresh))
    for row, card, changes in compared:
        if card and _is_below(changes.get("parent_id"), card):
            del changes["parent_id"]
            row.notes.append(f"On the board, its parent {row.parent_name} is below it, so that was left out.")
        if card and changes and changes != {"imported": card.imported}:
            _update(actor, card, changes, columns)
    ImportedRow.objects.bulk_create(
        ImportedRow(
            table_import=staged,
            line=row.line,
            title=row.title,
            outcome=row.outcome,
            note=" ".join(row.notes),
            card_id=None if row.outcome == Outcome.SKIPPED else row.card_id,
        )
        for row in rows
    )


def _update(actor: Actor, card: WorkItem, changes: dict[str, Any], columns: dict[UUID, Column]) -> None:
    had_seat = card.seat_id is not None
    column = columns[changes["column_id"]] if "column_id" in changes else None
    if column and column.seat_id and not changes.get("seat_id", card.seat_id):
        changes["seat_id"] = column.seat_id
    WorkItem.objects.filter(pk=card.pk).update(updated_at=timezone.now(), **changes)
    is_closed = column is not None and column.stage == Stage.DONE
    if had_seat and (is_closed or "seat_id" in changes):
        card.refresh_from_db()
        emit(
            WorkItemClosed(actor, card, deleted=False)
            if is_closed
            else WorkItemAssigned(actor, card, starts_work=False)
        )


def _is_below(key: UUID | None, card: WorkItem) -> bool:
    while key and key != card.pk:
        key = WorkItem.objects.filter(pk=key).values_list("parent", flat=True).first()
    return key is not None


def _last_mapping(team: Team) -> dict[str, Any]:
    """So that importing a file again does not undo what a person chose the first time."""
    done = (
        TableImport.objects.filter(team=team, status=Status.DONE)
        .order_by("-pk")
        .values_list("choices", flat=True)
        .first()
    )
    return {name: chosen for name, chosen in (done or {}).items() if name in ("statuses", "people")}


def _parents_first(rows: list[Planned]) -> list[Planned]:
    waiting = {row.card_id: row for row in rows}
    ordered: list[Planned] = []
    for row in rows:
        line, above = [], waiting.pop(row.card_id, None)
        while above:
            line.append(above)
            above = waiting.pop(above.values.get("parent_id"), None)  # type: ignore[arg-type]
        ordered += reversed(line)
    return ordered


def _mapped(staged: TableImport) -> tuple[Table, Mapping]:
    table = read_table(
        staged.name, bytes(staged.content), KNOWN_HEADERS, sheet=staged.choices.get("sheet", "")
    )
    return table, map_table(table, staged.team, staged.choices)


@chore
def forget_abandoned_previews() -> None:
    TableImport.objects.filter(
        status=Status.PREVIEW, created_at__lt=timezone.now() - timedelta(days=1)
    ).delete()
