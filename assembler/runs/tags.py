"""Lets the pages of lower packages show runs."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django import template
from django.db.models import Case, Count, F, QuerySet, When, Window
from django.db.models.functions import RowNumber

from assembler.conversations.changes import visible_conversations
from assembler.conversations.models import Conversation
from assembler.runs import timeline
from assembler.runs.changes import using_memory, visible_runs
from assembler.runs.door.switch import is_door_open
from assembler.runs.estimates import estimate
from assembler.runs.models import ACTIVE, UNFINISHED, Run, Status, Trigger, behind
from governance.proposals.models import Proposal
from teamup.ground.actors import Actor
from teamup.teams.models import Seat

register = template.Library()
register.simple_tag(timeline.waiting_item, name="waiting_item")
register.simple_tag(timeline.pipeline_steps, name="pipeline_steps")
register.simple_tag(estimate, name="estimate")
register.simple_tag(is_door_open, name="is_door_open")


# What `doing` and `look` read, beside the status.
_FOR_DOING = ("cancel_reason", "is_held", "job_id", "failed_calls", "waits_on", "needs_person")


def _light(runs: QuerySet[Run]) -> QuerySet[Run]:
    return runs.defer("input", "trace", "output", "message", "origin")


def _first_by_status(*statuses: str) -> Case:
    return Case(When(status__in=statuses, then=0), default=1)


@register.simple_tag
def attach_latest_runs(cards: Iterable[Any]) -> str:
    """Sets `latest_run` on each card: a run that is under way, or else its assignee's last."""
    by_id = {card.pk: card for card in cards}
    outermost = Run.objects.filter(work_item__in=by_id, parent=None).values_list("work_item", "status", "pk")
    latest = {card: key for card, _, key in sorted(outermost, key=lambda row: (row[1] in ACTIVE, row[2]))}
    shown = (
        "work_item",
        "seat",
        "seat_name",
        "trigger",
        "status",
        "checkpoints",
        "error_message",
        "refusal",
        *_FOR_DOING,
    )
    for run in Run.objects.filter(pk__in=latest.values()).only(*shown):
        if not run.is_finished or (
            run.seat_id == by_id[run.work_item_id].seat_id and run.trigger == Trigger.ASSIGNMENT
        ):
            by_id[run.work_item_id].latest_run = run
    return ""


@register.simple_tag
def attach_activity(seats: Iterable[Any]) -> str:
    """Sets `current_run` and `other_runs` on each seat, in one query. A running run comes first."""
    by_id = {seat.pk: seat for seat in seats}
    unfinished = Run.objects.filter(seat__in=by_id, status__in=UNFINISHED).annotate(
        rank=Window(RowNumber(), F("seat"), (_first_by_status(Status.RUNNING), "id")),
        among=Window(Count("id"), F("seat")),
    )
    for run in _light(unfinished.filter(rank=1)):
        by_id[run.seat_id].current_run, by_id[run.seat_id].other_runs = run, run.among - 1  # type: ignore[attr-defined]
    return ""


@register.simple_tag
def recent_runs(owner: Any) -> list[Run]:
    """Of a seat, or the outermost ones of a card. One that is under way comes first."""
    runs = owner.runs.all() if isinstance(owner, Seat) else owner.runs.filter(parent=None)
    ordered = runs.order_by(_first_by_status(Status.RUNNING, Status.WAITING), "-pk")
    return list(ordered.select_related("team", "work_item__team").defer("input", "trace")[:10])


@register.simple_tag
def runs_using(actor: Actor, memory_id: UUID) -> dict[str, Any]:
    runs = using_memory(visible_runs(actor), memory_id)
    return {
        "count": runs.count(),
        "latest": _light(runs.select_related("team", "work_item__team")).order_by("-pk")[:10],
    }


@register.simple_tag
def recent_chats(actor: Actor, seat: Seat) -> list[Conversation]:
    return list(
        visible_conversations(actor).filter(seat=seat, work_item=None).exclude(title="").order_by("-pk")[:10]
    )


@register.simple_tag
def run_behind(source: str) -> Run | None:
    return Run.objects.filter(behind(source)).defer("input", "trace", "output").first()


@register.simple_tag
def run_to_continue(actor: Actor, proposal: Proposal) -> Run | None:
    """The outermost run that this proposal ended, unless it has been continued."""
    ended = visible_runs(actor).filter(doubt=proposal, parent=None).first()
    return (
        ended if ended and ended.can_be_retried and not Run.objects.filter(retry_of=ended).exists() else None
    )


@register.filter
def doing(run: Run) -> str:
    if run.status == Status.UNCONFIRMED:
        return "Outcome unknown"
    if run.cancel_reason and not run.is_finished:
        return "Cancelling"
    if run.is_held and not run.is_finished:
        return "Held after a restore"
    if run.status == Status.QUEUED and run.job_id is None:
        return "In line"
    if run.status == Status.RUNNING:
        return "Retrying the model" if run.failed_calls else "Working"
    if run.refusal:
        return "Rejected" if run.refusal.startswith("Rejected") else "Not done"
    if run.status == Status.WAITING and run.waits_on:
        return "Waiting for budget"
    if run.status == Status.WAITING:
        return "Needs a person" if run.needs_person else "Working"
    return run.get_status_display()


@register.filter
def look(run: Run) -> str:
    """The class that colours its state."""
    return (
        "rejected"
        if run.refusal
        else "running"
        if run.status == Status.WAITING and not run.needs_person
        else run.status
    )
