"""Starting, cancelling and retrying runs."""

from dataclasses import asdict

from django.db import transaction
from django.db.models import QuerySet

from assembler.conversations.models import Conversation
from assembler.runs import lifecycle
from assembler.runs.models import UNFINISHED, Run
from governance.actions.origin import Origin
from teamup.board.models import WorkItem
from teamup.ground.actors import Actor
from teamup.ground.errors import Conflict
from teamup.ground.rows import locked
from teamup.teams.access import of_visible_teams, require_works_on


def visible_runs(actor: Actor) -> QuerySet[Run]:
    return of_visible_teams(actor, Run.objects.all())


@transaction.atomic
def start_run(*, actor: Actor, work_item: WorkItem, retry_of: Run | None = None) -> Run:
    """Sets the card's agent to work on it."""
    require_works_on(actor, work_item.team_id)
    card = locked(work_item, "team", "seat")
    seat = card.seat
    if seat is None or not seat.takes_runs or (retry_of and retry_of.seat_id != seat.pk):
        raise Conflict(
            "This card is not with that agent now. Give it to the agent's seat, which starts a run."
        )
    if card.runs.filter(seat=seat, status__in=UNFINISHED, cancel_reason="").exists():
        raise Conflict(f"{seat.name} is already working on this card.", code="already_running")
    run = Run(
        team=card.team,
        seat=seat,
        seat_name=seat.name,
        work_item=card,
        title=card.title,
        conversation=Conversation.objects.get_or_create(team=card.team, work_item=card, seat=seat)[0],
        retry_of=retry_of,
        origin=asdict(Origin(asked_by=actor.label, asked_by_name=actor.name)),
    )
    return lifecycle.queue(actor, run)


def retry_run(*, actor: Actor, run: Run) -> Run:
    """A new run on the same conversation. What the old one did or had rejected is not proposed again."""
    require_works_on(actor, run.team_id)
    if not run.can_be_retried or run.work_item is None:
        raise Conflict(
            "Only a run that stopped short, and whose seat and card still exist, can be tried again."
        )
    return start_run(actor=actor, work_item=run.work_item, retry_of=run)


@transaction.atomic
def cancel_run(*, actor: Actor, run: Run) -> Run:
    require_works_on(actor, run.team_id)
    run = lifecycle.hold(run)
    if run.is_finished:
        raise Conflict(f"This run has already finished: it is {run.status}.", code="run_finished")
    lifecycle.stop(actor, run, f"Cancelled by {actor.name}.")
    return run
