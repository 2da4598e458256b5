"""Follows a run as it happens, for an API stream. A saved item is only ever read from the database."""

import time
from collections.abc import Generator

from assembler.conversations.models import Item
from assembler.runs import partial_text
from assembler.runs.changes import visible_runs
from assembler.runs.models import Run, Status
from assembler.runs.partial_text import Partial
from teamup.ground.actors import Actor
from teamup.ground.live import bus
from teamup.ground.live.changes import Interest, Topic
from teamup.ground.live.listener import Wait
from teamup.ground.web.event_streams import ALIVE, Events, server_sent
from teamup.members.changes import present_actor
from teamup.teams.hidden_seats import HiddenSeats

# How often a quiet stream shows that it is alive, checks access, and reads the run in case a message was lost.
PULSE_SECONDS = 5
# While no messages arrive, as with Redis down.
UNCONNECTED_POLL_SECONDS = 0.25
REST_SECONDS = 0.02


def interest_in(run: Run) -> Interest:
    return Interest(frozenset([Topic.RUNS, Topic.TEXT]), str(run.team_id), str(run.pk))


def follow(actor: Actor, run: Run) -> Generator[Run | Item | Partial | Wait | None, None, None]:
    """Yields each saved item, the text being written, and the run when its state changes. None is a pulse.

    The caller waits as each `Wait` says. It ends with the finished run, or without it if the actor's access
    ends first.
    """
    state = None
    partial = None
    next_number = 0
    pulsed_at = time.monotonic()
    rows = Run.objects.filter(pk=run.pk).defer("input", "trace", "message", "output")
    with bus.listening(interest_in(run), Interest(frozenset([Topic.ACCESS]))) as listener:
        now = rows.first()
        while now:
            if (new_state := (now.status, now.needs_person, now.steps, bool(now.cancel_reason))) != state:
                for item in Item.objects.filter(run_id=run.pk, number__gte=next_number).order_by("number"):
                    next_number = item.number + 1
                    yield item
                state = new_state
                partial = None
                yield now
            if now.is_finished:
                return
            written = partial_text.read(now) if now.status == Status.RUNNING else None
            # The end of a burst of text is not announced, so new text is always followed by one more look.
            has_new_text = written is not None and written != partial
            if written and has_new_text:
                partial = written
                yield written
            patience = PULSE_SECONDS if bus.is_connected.is_set() else UNCONNECTED_POLL_SECONDS
            yield Wait(
                listener,
                at_most=partial_text.ANNOUNCE_SECONDS if has_new_text else patience,
                at_least=REST_SECONDS,
            )
            topics = {topic for change in listener.take() for topic in change.topics}
            is_pulse = time.monotonic() - pulsed_at >= PULSE_SECONDS
            if (is_pulse or Topic.ACCESS in topics) and not _can_still_see(actor, run):
                return
            if is_pulse:
                pulsed_at = time.monotonic()
                yield None
            if is_pulse or topics - {Topic.TEXT} or not bus.is_connected.is_set():
                now = rows.first()


def _can_still_see(actor: Actor, run: Run) -> bool:
    present = present_actor(actor)
    return present is not None and visible_runs(present).filter(pk=run.pk).exists()


class TextSoFar:
    """How much of a reply a client has."""

    def __init__(self) -> None:
        self._sent = partial_text.NOTHING

    def event_for(self, written: Partial) -> str:
        """Empty if the client has it all."""
        sent = self._sent
        if written == sent:
            return ""
        self._sent = written
        is_more = written.attempt == sent.attempt and written.text.startswith(sent.text)
        delta = written.text[len(sent.text) :] if is_more else written.text
        return server_sent("text", {"delta": delta, "starts_over": not is_more})


def run_events(actor: Actor, run: Run, *, until_it_waits: bool = False) -> Events:
    """The run as server-sent events. The last one is named after the status in which it ended."""
    text = TextSoFar()
    hidden = HiddenSeats(actor)
    for news in follow(actor, run):
        if isinstance(news, Wait):
            yield news
        elif isinstance(news, Item):
            yield server_sent(
                "item", {"number": news.number, "kind": news.kind, "data": hidden.in_data(news.data)}
            )
        elif isinstance(news, Partial):
            yield text.event_for(news)
        elif news:
            yield server_sent(
                news.status, {"status": news.status, "steps": news.steps, "error": news.error_code or None}
            )
            if until_it_waits and news.status == Status.WAITING:
                return
        else:
            yield ALIVE
