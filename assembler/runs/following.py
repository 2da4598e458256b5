"""Follows a run as it happens, for a page or an API stream. A saved item is only ever read from the database."""

import json
import time
from collections.abc import Iterator
from typing import Any

from assembler.conversations.models import Item
from assembler.runs import partial_text
from assembler.runs.changes import visible_runs
from assembler.runs.models import Run, Status
from assembler.runs.partial_text import Partial
from teamup.ground.actors import Actor
from teamup.ground.db.connections import release_connection
from teamup.members.changes import present_actor
from teamup.teams.hidden_seats import HiddenSeats

POLL_SECONDS = {Status.QUEUED: 0.05, Status.RUNNING: 0.05, Status.WAITING: 0.5}
# How often access is checked again, and a quiet stream shows that it is alive.
PULSE_SECONDS = 1.0


def follow(actor: Actor, run: Run) -> Iterator[Run | Item | Partial | None]:
    """Yields each saved item, the text being written, and the run when its state changes. None is a pulse.

    It ends with the finished run, or without it if the actor's access ends first.
    """
    state, partial, next_number, pulsed = None, None, 0, time.monotonic()
    # Long text is left out, since this is read many times a second.
    rows = Run.objects.filter(pk=run.pk).defer("input", "trace", "message", "output")
    while now := rows.first():
        if (new_state := (now.status, now.needs_person, now.steps, bool(now.cancel_reason))) != state:
            for item in Item.objects.filter(run_id=run.pk, number__gte=next_number).order_by("number"):
                next_number = item.number + 1
                yield item
            state, partial = new_state, None
            yield now
        if now.is_finished:
            return
        release_connection()
        if now.status == Status.RUNNING and (written := partial_text.read(now)) and written != partial:
            yield (partial := written)
        time.sleep(POLL_SECONDS[Status(now.status)])
        if time.monotonic() - pulsed > PULSE_SECONDS:
            still = present_actor(actor)
            if still is None or not visible_runs(still).filter(pk=run.pk).exists():
                return
            pulsed = time.monotonic()
            yield None


def server_sent(name: str, data: Any) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"


def run_events(actor: Actor, run: Run, *, until_it_waits: bool = False) -> Iterator[str]:
    """The run as server-sent events. The last one is named after the status in which it ended."""
    shown = Partial("", "")
    hidden = HiddenSeats(actor)
    for news in follow(actor, run):
        if isinstance(news, Item):
            yield server_sent(
                "item", {"number": news.number, "kind": news.kind, "data": hidden.in_data(news.data)}
            )
        elif isinstance(news, Partial):
            is_more = news.attempt == shown.attempt and news.text.startswith(shown.text)
            offset, shown = len(shown.text) if is_more else 0, news
            yield server_sent("text", {"delta": news.text[offset:], "starts_over": not is_more})
        elif news:
            yield server_sent(
                news.status, {"status": news.status, "steps": news.steps, "error": news.error_code or None}
            )
            if until_it_waits and news.status == Status.WAITING:
                return
        else:
            yield ": alive\n\n"
