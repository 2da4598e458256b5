"""What a run that has no worker does when something that it waits for has changed."""

from contextlib import ExitStack

from django.utils import timezone

from assembler.runs.engine import job_kinds, lifecycle, moves, pacing, states, unconfirmed, work_done
from assembler.runs.engine.step import Step, lock_run, open_step, step_under
from assembler.runs.models import Run, Status, run_id_of
from governance.proposals.execution import BatchMoved, end_wait
from teamup.board.models import Stage
from teamup.ground.errors import Missing
from teamup.ground.jobs.queue import enqueue
from teamup.ground.jobs.runner import Lease


def wake(step: Step) -> None:
    """A run that is still at work sees the change by itself, since both hold its lock."""
    if step.run.is_finished:
        _pass_unconfirmed_up(step)
        _notice_second_try(step)
    elif step.run.status == Status.WAITING:
        _make_moves(step)


def wake_after_batch_moved(event: BatchMoved) -> None:
    run_id = run_id_of(event.source.name)
    # A step that carries out its own batch goes on from there by itself.
    if run_id is None or open_step(event.source.name):
        return
    # Proposals outlive a run whose conversation is deleted.
    with ExitStack() as stack:
        try:
            step = stack.enter_context(step_under(event.source, run_id))
        except Missing:
            return
        if step.run.status != Status.RUNNING:
            wake(step)
            pacing.nudge(step.run.seat)


def wake_parent(lease: Lease, *, run_id: str) -> None:
    if run := Run.objects.filter(pk=run_id).only("work_item").first():
        with lock_run(run) as step:
            wake(step)


def _make_moves(step: Step) -> None:
    while isinstance(move := moves.next_move(states.waiting(step)), moves.GoOnWithBatch):
        end_wait(step.source, move.after.proposal, succeeded=move.after.succeeded)
        step.reload()
        pacing.nudge(step.run.seat)
    match move:
        case moves.EndUnconfirmed(proposal):
            lifecycle.end_unconfirmed(step, proposal)
        case moves.Cancel():
            lifecycle.cancel(step)
        case moves.Pause(needs_person):
            lifecycle.stay_paused(step, needs_person=needs_person)
        case moves.Resume():
            lifecycle.resume(step)


def _pass_unconfirmed_up(step: Step) -> None:
    """A run can be cancelled, or fail, before a request of its own or of a child has ended."""
    run = step.run
    if run.doubt_id is None and (proposal := unconfirmed.action_of(run)):
        step.save(doubt=proposal)
        if run.parent_id:
            enqueue(job_kinds.WAKE, run_id=str(run.parent_id))


def _notice_second_try(step: Step) -> None:
    """A reviewer can try a failed action again after its run has ended, and so finish the run's work."""
    run = step.run
    was_left_undone = run.error_code == "action_failed" or run.refusal_code
    if not was_left_undone or run.made_good_at:
        return
    has_worked = any(one.retry_of_id and one.took_effect for one in step.source.outlines())
    if has_worked and work_done.standing_refusal(step) == ("", ""):
        step.save(refusal="", refusal_code="", made_good_at=timezone.now())
        if not run.conversation.runs.filter(pk__gt=run.pk, trigger=run.trigger).exists():
            lifecycle.show_on_card(step, Stage.DONE)
