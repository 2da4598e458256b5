"""A run's changes of status, and what each does to its card. All but `queue` need the run's lock."""

from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from django.utils import timezone

from assembler.budgets.ledger import settle_lost
from assembler.budgets.models import Charge
from assembler.conversations.models import Item
from assembler.conversations.store import append
from assembler.providers import sessions
from assembler.providers.models import ModelConnection
from assembler.runs import outcomes, pacing, plugins
from assembler.runs.doubts import doubt_of, has_effect_in_flight
from assembler.runs.errors import RunFailed
from assembler.runs.models import (
    ACTIVE,
    CONNECTION_KIND,
    PRICE_KIND,
    QUESTION_KIND,
    UNFINISHED,
    Question,
    Run,
    Status,
    Trigger,
)
from governance.inbox.items import close_item, open_item_once
from governance.proposals.execution import abandon, end_sequel
from governance.proposals.follow_ups import flag_as_overtaken
from governance.proposals.lifecycle import lock_source, withdraw
from governance.proposals.models import TOOK_EFFECT, Proposal, Sequel
from teamup.board.changes import move_to_stage
from teamup.board.models import Stage, WorkItem
from teamup.ground.actors import Actor
from teamup.ground.jobs.queue import enqueue, is_being_worked
from teamup.ground.journal.writer import record
from teamup.ground.rows import apply, transition

ADVANCE = "runs.advance"
WAKE = "runs.wake"
TAKE_UP = "runs.take_up_follow_up"
FORGET = "runs.forget"
RELEASE_WAITING = "runs.release_waiting"
# Long enough for whoever waits on an unstored run to read its end.
FORGET_AFTER_SECONDS = 30


def hold(run: Run) -> Run:
    """Takes the run's lock, and returns the run as it is now."""
    lock_source(run.source, run.work_item_id)
    return Run.objects.select_related("conversation", "setup", "seat__team", "model_connection").get(
        pk=run.pk
    )


def save(run: Run, **fields: Any) -> None:
    Run.objects.filter(pk=run.pk).update(**fields)
    for name, value in fields.items():
        setattr(run, name, value)


def warn(run: Run, code: str, message: str) -> None:
    save(run, warnings=[*run.warnings, {"code": code, "message": message}])


def add_items(run: Run, items: Sequence[Item], state: dict[str, Any] | None = None) -> None:
    if items:
        append(run.conversation, items, revision=run.conversation.revision, state=state, run_id=run.pk)
    for item in items:
        plugins.notify("on_event", run, plugins.Event(item.kind, item.data))


def queue(actor: Actor, run: Run) -> Run:
    run.job_id = _new_job(run)
    run.save()
    record(actor, "run.queued", run, chain=run.source, seat=run.seat_name, trigger=run.trigger)
    return run


def start(run: Run, **frozen: Any) -> None:
    transition(run, Status.RUNNING, started_at=timezone.now(), **frozen)
    _show_progress(run, Stage.DOING, wherever_it_is=True)
    record(
        Actor.system(run.source),
        "run.started",
        run,
        model=run.model,
        configuration=run.origin["configuration_hash"],
    )
    plugins.notify("before_run", run)


def pause(run: Run, *, needs_person: bool) -> None:
    plugins.notify("on_event", run, plugins.Event("waiting", {"needs_person": needs_person}))
    transition(run, Status.WAITING, job_id=None, needs_person=needs_person)
    if needs_person:
        _report(run, Stage.REVIEW)
        if follow_up := outcomes.unread_follow_up(run):
            flag_as_overtaken(follow_up)


def wake(run: Run) -> None:
    """Resumes a waiting run, if nothing that it waits for is still open."""
    if run.status != Status.WAITING:
        _pass_doubt_up(run)
        _notice_second_try(run)
        return
    if end_if_in_doubt(run):
        return
    if run.cancel_reason:
        cancel(run)
        return
    if ended := outcomes.ended_sequel(run):
        # The rest of its batch goes on, and that wakes the run in turn.
        end_sequel(ended[0], succeeded=ended[1])
        return
    waits, needed_person = outcomes.waiting_on(run), run.needs_person
    if waits.are_decided:
        transition(run, Status.RUNNING, job_id=_new_job(run), needs_person=False, waits_on=None)
    else:
        save(run, needs_person=waits.needs_person)
    if run.needs_person != needed_person:
        _report(run, Stage.REVIEW if run.needs_person else Stage.DOING)


def end_if_in_doubt(run: Run) -> bool:
    """Nothing may be built on a guess, so the model is not called again."""
    doubt = doubt_of(run)
    if doubt is None:
        return False
    abandon(run.source, why="Not started: the outcome of an earlier action is unknown.")
    if has_effect_in_flight(run):
        _wait_for_finish(run)
        return True
    failure = RunFailed(
        "effect_unconfirmed", f"It is not known whether {doubt.seat_name} did {doubt.verb}. {doubt.error}"
    )
    _finish(
        run,
        Status.UNCONFIRMED,
        Stage.REVIEW,
        failure,
        doubt=doubt,
        output="",
        error_code=failure.code,
        error_message=failure.message,
    )
    return True


def mark_outside_text(run: Run) -> None:
    if not run.origin["read_outside_text"]:
        save(run, origin=run.origin | {"read_outside_text": True})
    apply(run.conversation, {"has_outside_text": True})


def complete(run: Run, *, refusal: str = "") -> None:
    refusal = refusal or outcomes.standing_refusal(run)
    _finish(run, Status.COMPLETED, Stage.TODO if refusal else Stage.DONE, None, refusal=refusal)
    if run.trigger == Trigger.ASSIGNMENT and outcomes.unread_follow_up(run):
        enqueue(TAKE_UP, card_id=str(run.work_item_id))


def add_charges(run: Run, charges: Iterable[Charge | None], **fields: Any) -> None:
    """Whatever was paid for counts, also a reply that is then thrown away."""
    made = [charge for charge in charges if charge]
    if counted := [charge for charge in made if not charge.is_estimate]:
        for name in ("input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens"):
            fields[name] = getattr(run, name) + sum(getattr(charge, name) for charge in counted)
    if costs := [charge.cost for charge in made]:
        fields["cost"] = run.cost + sum(filter(None, costs))
        fields["unpriced_calls"] = run.unpriced_calls + costs.count(None)
    if fields:
        save(run, **fields)


def tell_admins(failure: RunFailed) -> None:
    """One item, however many runs a broken connection fails."""
    if broken := failure.connection:
        open_item_once(
            CONNECTION_KIND,
            broken.pk,
            title=f"The model connection {broken.name} is failing",
            summary=failure.message,
        )


def fail(run: Run, failure: RunFailed) -> None:
    if failure.connection and ModelConnection.objects.filter(pk=failure.connection.pk).exists():
        tell_admins(failure)
        save(run, failed_connection=failure.connection)
    _finish(run, Status.FAILED, Stage.TODO, failure, error_code=failure.code, error_message=failure.message)


def stop(actor: Actor, run: Run, reason: str) -> None:
    """Nothing new starts. A model call in flight finishes and is recorded, and then its worker ends the run."""
    if run.is_finished or run.cancel_reason:
        return
    save(run, cancel_reason=reason[:300])
    record(actor, "run.cancel_asked", run, chain=run.source, reason=reason)
    if run.status == Status.RUNNING and run.job_id and is_being_worked(run.job_id):
        _let_go(run, "Its run was cancelled.")
    else:
        cancel(run)


def cancel(run: Run) -> None:
    """A request that has left can't be called back, so the run ends when that has finished."""
    withdraw(run.source, why="Its run was cancelled.")
    if has_effect_in_flight(run):
        _let_go(run, "Its run was cancelled.")
        _wait_for_finish(run)
    elif not end_if_in_doubt(run):
        _finish(run, Status.CANCELLED, Stage.TODO, None)


def _wait_for_finish(run: Run) -> None:
    if run.status == Status.RUNNING:
        pause(run, needs_person=False)


def _pass_doubt_up(run: Run) -> None:
    """A run can be cancelled, or fail, before a request of its own or of a child has ended."""
    if run.is_finished and not run.doubt_id and (doubt := doubt_of(run)):
        save(run, doubt=doubt)
        if run.parent_id:
            enqueue(WAKE, run_id=str(run.parent_id))


def _notice_second_try(run: Run) -> None:
    """A reviewer can try a failed action again after its run has ended, and so finish the run's work."""
    was_left_undone = run.error_code == "action_failed" or (run.status == Status.COMPLETED and run.refusal)
    if not was_left_undone or run.made_good_at:
        return
    second_tries = Proposal.objects.filter(TOOK_EFFECT, source=run.source, retry_of__isnull=False)
    if second_tries.exists() and not outcomes.standing_refusal(run):
        save(run, refusal="", made_good_at=timezone.now())
        if not run.conversation.runs.filter(pk__gt=run.pk, trigger=run.trigger).exists():
            _show_progress(run, Stage.DONE)


def is_behind_another(run: Run) -> bool:
    others = run.conversation.runs.filter(status__in=UNFINISHED).exclude(pk=run.pk)
    return any(status in ACTIVE or key < run.pk for key, status in others.values_list("pk", "status"))


def _finish(run: Run, status: Status, stage: Stage, failure: RunFailed | None, **fields: Any) -> None:
    if status != Status.COMPLETED:
        _let_go(run, "Its run was cancelled." if status == Status.CANCELLED else "Its run failed.")
        add_charges(run, settle_lost(source=run.source))
        if run.model_connection and run.model_connection.preset.protocol == "agents" and run.steps:
            # Its calls would stay open at the provider.
            sessions.release(conversation_id=run.conversation_id)
        # Every call gets a result, so that the next run can go on with this conversation.
        calls = outcomes.open_calls(run, outcomes.last_item(run))
        if calls.results:
            append(run.conversation, calls.results, revision=run.conversation.revision, run_id=run.pk)
        if calls.bring_outside_text:
            mark_outside_text(run)
    if run.waits_for_price:
        _stop_waiting_for_price(run)
    transition(run, status, job_id=None, needs_person=False, finished_at=timezone.now(), **fields)
    record(
        Actor.system(run.source),
        f"run.{status}",
        run,
        ends_chain=True,
        seat=run.seat_name,
        error=run.error_code,
    )
    _report(run, stage)
    if following := run.conversation.runs.filter(status=Status.QUEUED).order_by("pk").first():
        save(following, job_id=_new_job(following))
    if run.options.get("is_unstored"):
        enqueue(FORGET, delay=FORGET_AFTER_SECONDS, run_id=str(run.pk))
    try:
        plugins.notify("after_run", run, failure)
    except RunFailed as late:
        warn(run, late.code, late.message)


def _stop_waiting_for_price(run: Run) -> None:
    """The last run to leave takes the inbox item with it."""
    assert run.waits_on is not None
    others = Run.objects.filter(status=Status.WAITING, waits_on=run.waits_on).exclude(pk=run.pk)
    if not others.exists():
        close_item(PRICE_KIND, run.waits_on, outcome="no_longer_needed")
        # Another run may have begun to wait at this moment. It then asks afresh.
        enqueue(RELEASE_WAITING, subject_id=str(run.waits_on))


def _let_go(run: Run, why: str) -> None:
    """Takes back all that the run has left open: proposals, questions and children."""
    withdraw(run.source, why=why)
    Proposal.objects.filter(source=run.source, sequel=Sequel.OPEN).update(sequel=Sequel.FAILED)
    for question in run.questions.filter(status=Question.Status.OPEN):
        transition(question, Question.Status.WITHDRAWN)
        close_item(QUESTION_KIND, question.pk, outcome="withdrawn")
    for child in run.children.filter(status__in=UNFINISHED).order_by("pk"):
        stop(Actor.system(run.source), hold(child), "The run that started it ended.")


def _new_job(run: Run) -> UUID:
    return enqueue(ADVANCE, run_id=str(run.pk)).pk


def _report(run: Run, stage: Stage) -> None:
    pacing.nudge(run.seat)
    if run.parent_id:
        # By a job, because a parent's lock comes before its child's.
        enqueue(WAKE, run_id=str(run.parent_id))
    _show_progress(run, stage)


def _show_progress(run: Run, stage: Stage, *, wherever_it_is: bool = False) -> None:
    """Moves the card of an assignment. Once someone else has moved it or taken it, it stays where they put it."""
    if run.trigger != Trigger.ASSIGNMENT or run.work_item_id is None:
        return
    card = WorkItem.objects.select_related("seat").get(pk=run.work_item_id)
    # A card that was taken away goes back too, unless another run is about to move it.
    is_left = run.status == Status.CANCELLED and not (card.seat and card.seat.takes_runs)
    if (card.seat_id == run.seat_id or is_left) and (wherever_it_is or card.column_id == run.card_column_id):
        move_to_stage(card, stage)
        save(run, card_column_id=card.column_id)
