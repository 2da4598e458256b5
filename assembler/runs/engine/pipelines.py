"""A pipeline's run calls no model. It starts one child for each step, and checkpoints between them."""

from typing import Any

from assembler.conversations.models import Conversation
from assembler.runs.engine import hops, lifecycle, step_actions
from assembler.runs.engine.step import Step
from assembler.runs.errors import RunFailed
from assembler.runs.models import Refusal, Run, Status, Trigger
from governance.proposals.models import Proposal
from teamup.ground.actors import Actor
from teamup.ground.errors import Conflict
from teamup.teams.models import Seat


def first_checkpoints(seat: Seat, retry_of: Run | None) -> list[dict[str, Any]]:
    """Frozen as the run is queued. A retry keeps what is done, as far as the steps are the same."""
    steps = [
        {"seat": step.seat_id and str(step.seat_id), "name": step.name, "run": None, "done": False}
        for step in seat.pipeline_steps.order_by("position")
    ]
    if not steps:
        raise Conflict(f"The pipeline {seat.name} has no steps.")
    for place, before in enumerate(retry_of.checkpoints[: len(steps)] if retry_of else ()):
        if before["seat"] != steps[place]["seat"]:
            break
        steps[place] = before | {"rounds": 0}
    return steps


def advance(step: Step) -> None:
    run = step.run
    while checkpoint := next((one for one in run.checkpoints if not one["done"]), None):
        number = sum(one["done"] for one in run.checkpoints) + 1
        child = Run.objects.filter(pk=checkpoint["run"]).first()
        if child is None or child.parent_id != run.pk:
            if run.work_item is None or run.work_item.seat_id != run.seat_id:
                # An earlier step handed the card on.
                break
            child = _start_child(run, checkpoint, number, retry_of=child)
            _save_checkpoint(step, checkpoint, run=str(child.pk))
        if not child.is_finished:
            lifecycle.pause(step, needs_person=child.needs_person)
            return
        if child.status != Status.COMPLETED:
            why = child.error_message or child.cancel_reason
            raise RunFailed("step_failed", f"Step {number}, {child.seat_name}, did not finish. {why}")
        if child.origin.read_outside_text:
            step.mark_outside_text()
        if (
            child.refusal_code == Refusal.SENT_WORK_BACK
            and checkpoint.get("rounds", 0) < step_actions.MAX_ROUNDS
        ):
            _send_back(step, checkpoint, child)
        elif child.refusal:
            lifecycle.complete(step, stopped_by=child)
            return
        else:
            _save_checkpoint(step, checkpoint, done=True, sent_back=None)
            step.save(output=child.output)
    lifecycle.complete(step)


def _send_back(step: Step, checkpoint: dict[str, Any], sender: Run) -> None:
    """The step that it names, and all after it, are done again."""
    ruling = step_actions.ruling_among(Proposal.objects.filter(source=sender.source).order_by("pk"))
    assert ruling is not None
    assert ruling.result is not None
    again = step.run.checkpoints[ruling.result["step"] - 1 :]
    for later in again:
        later.update(run=None, done=False)
    again[0]["sent_back"] = str(sender.pk)
    _save_checkpoint(step, checkpoint, rounds=checkpoint.get("rounds", 0) + 1)


def _save_checkpoint(step: Step, checkpoint: dict[str, Any], **changes: Any) -> None:
    checkpoint.update(changes)
    step.save(checkpoints=step.run.checkpoints)


def _start_child(run: Run, checkpoint: dict[str, Any], number: int, retry_of: Run | None) -> Run:
    seat = Seat.objects.filter(pk=checkpoint["seat"], filler=Seat.Filler.AGENT).first()
    if seat is None or run.seat is None:
        raise RunFailed("seat_unavailable", f"Step {number}, {checkpoint['name']}, has no agent any more.")
    child = Run(
        team=run.team,
        seat=seat,
        seat_name=seat.name,
        work_item=run.work_item,
        title=run.title,
        conversation=Conversation.objects.get_or_create(team=run.team, work_item=run.work_item, seat=seat)[0],
        trigger=Trigger.STEP,
        retry_of=retry_of,
        origin=run.origin.passed_down_by(run.seat),
        **hops.passed_down(run),
    )
    return lifecycle.queue(Actor.system(run.source), child)
