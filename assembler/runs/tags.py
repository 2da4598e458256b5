"""Lets the pages of lower packages show runs."""

from collections.abc import Iterable
from typing import Any

from django import template
from django.db.models import Count, F, QuerySet, Window
from django.db.models.functions import RowNumber

from assembler.runs.models import UNFINISHED, Run, Status, run_id_of
from governance.inbox.models import InboxItem
from teamup.board.models import WorkItem

register = template.Library()
register.filter(run_id_of)


def _light(runs: QuerySet[Run]) -> QuerySet[Run]:
    return runs.defer("input", "trace", "output", "origin")


@register.simple_tag
def attach_latest_runs(cards: Iterable[Any]) -> str:
    """Sets `latest_run` on each card that is still with the seat that ran it, in one query."""
    by_id = {card.pk: card for card in cards if card.seat_id}
    rank = Window(RowNumber(), partition_by=F("work_item"), order_by="-id")
    for run in _light(Run.objects.filter(work_item__in=by_id).annotate(rank=rank).filter(rank=1)):
        if run.seat_id == by_id[run.work_item_id].seat_id:
            by_id[run.work_item_id].latest_run = run
    return ""


@register.simple_tag
def attach_activity(seats: Iterable[Any]) -> str:
    """Sets `current_run` and `other_runs` on each seat, in one query. A running run comes first."""
    by_id = {seat.pk: seat for seat in seats}
    unfinished = Run.objects.filter(seat__in=by_id, status__in=UNFINISHED).annotate(
        rank=Window(
            RowNumber(), partition_by=F("seat"), order_by=(F("started_at").desc(nulls_last=True), "id")
        ),
        among=Window(Count("id"), partition_by=F("seat")),
    )
    for run in _light(unfinished.filter(rank=1)):
        by_id[run.seat_id].current_run, by_id[run.seat_id].other_runs = run, run.among - 1  # type: ignore[attr-defined]
    return ""


@register.simple_tag
def recent_runs(owner: Any) -> list[Run]:
    """Of a card or a seat."""
    return list(
        owner.runs.select_related("team", "work_item__team").defer("input", "trace").order_by("-pk")[:10]
    )


@register.simple_tag
def open_inbox_item(card: WorkItem) -> InboxItem | None:
    return InboxItem.objects.filter(work_item=card, status=InboxItem.Status.OPEN).order_by("pk").first()


@register.filter
def doing(run: Run) -> str:
    if run.cancel_reason and not run.is_finished:
        return "Cancelling"
    if run.status == Status.RUNNING:
        return "Retrying the model" if run.failed_calls else "Working"
    if run.refusal:
        return "Rejected" if run.refusal.startswith("Rejected") else "Not done"
    return "Needs a person" if run.status == Status.WAITING else run.get_status_display()
