"""A run's changes of status, and what each does to its card. All but `queue` need the run's lock."""

from typing import Any
from uuid import UUID

from django.utils import timezone

from assembler.runs import outcomes
from assembler.runs.models import ACTIVE, Run, Status
from governance.proposals.lifecycle import lock_source, withdraw
from teamup.board.changes import move_to_stage
from teamup.board.models import Stage, WorkItem
from teamup.ground.actors import Actor
from teamup.ground.jobs.queue import enqueue
from teamup.ground.journal.writer import record
from teamup.ground.rows import transition

ADVANCE = "runs.advance"


class RunFailed(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


def hold(run: Run) -> Run:
    """Takes the run's lock, and returns the run as it is now."""
    lock_source(run.source, run.work_item_id)
    return Run.objects.select_related("conversation", "setup", "seat__team").get(pk=run.pk)


def save(run: Run, **fields: Any) -> None:
    Run.objects.filter(pk=run.pk).update(**fields)
    for name, value in fields.items():
        setattr(run, name, value)


def warn(run: Run, code: str, message: str) -> None:
    save(run, warnings=[*run.warnings, {"code": code, "message": message}])


def queue(actor: Actor, run: Run) -> Run:
    run.job_id = _new_job(run)
    run.save()
    record(actor, "run.queued", run, chain=run.source, seat=run.seat_name, title=run.title)
    return run


def start(run: Run, **frozen: Any) -> None:
    transition(run, Status.RUNNING, started_at=timezone.now(), **frozen)
    _move_card(run, Stage.DOING, wherever_it_is=True)
    record(
        Actor.system(run.source),
        "run.started",
        run,
        model=run.model,
        configuration=run.origin["configuration_hash"],
    )


def pause(run: Run) -> None:
    transition(run, Status.WAITING, job_id=None)
    _move_card(run, Stage.REVIEW)


def resume(run: Run) -> None:
    transition(run, Status.RUNNING, job_id=_new_job(run))
    _move_card(run, Stage.DOING)


def complete(run: Run) -> None:
    refusal = outcomes.standing_refusal(run)
    _finish(run, Status.COMPLETED, Stage.TODO if refusal else Stage.DONE, refusal=refusal)


def fail(run: Run, failure: RunFailed) -> None:
    _finish(run, Status.FAILED, Stage.TODO, error_code=failure.code, error_message=failure.message)


def stop(actor: Actor, run: Run, reason: str) -> None:
    """Nothing new starts. A model call in flight finishes and is recorded, and then its worker ends the run."""
    if run.is_finished or run.cancel_reason:
        return
    save(run, cancel_reason=reason[:300])
    record(actor, "run.cancel_asked", run, chain=run.source, reason=reason)
    withdraw(run.source, why="Its run was cancelled.")
    if run.status != Status.RUNNING or run.failed_calls:
        cancel(run)


def cancel(run: Run) -> None:
    _finish(run, Status.CANCELLED, Stage.TODO)


def _finish(run: Run, status: Status, stage: Stage, **fields: Any) -> None:
    withdraw(run.source, why=f"Its run ended as {status}.")
    # Every call gets a result, so that the next run can go on with this conversation.
    outcomes.answer_open_calls(run, at_end=True)
    transition(run, status, job_id=None, finished_at=timezone.now(), **fields)
    _move_card(run, stage)
    record(Actor.system(run.source), f"run.{status}", run, error=run.error_code)
    if following := run.conversation.runs.filter(status=Status.QUEUED).order_by("pk").first():
        save(following, job_id=_new_job(following))


def is_behind_another(run: Run) -> bool:
    others = run.conversation.runs.exclude(pk=run.pk)
    return (others.filter(status__in=ACTIVE) | others.filter(status=Status.QUEUED, pk__lt=run.pk)).exists()


def _new_job(run: Run) -> UUID:
    return enqueue(ADVANCE, run_id=str(run.pk)).pk


def _move_card(run: Run, stage: Stage, *, wherever_it_is: bool = False) -> None:
    """Once someone else has moved the card or taken it, it stays where they put it."""
    card = (
        WorkItem.objects.filter(pk=run.work_item_id, seat=run.seat_id).first() if run.work_item_id else None
    )
    if card and (wherever_it_is or card.column_id == run.card_column_id):
        move_to_stage(card, stage)
        save(run, card_column_id=card.column_id)
