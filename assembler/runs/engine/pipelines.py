"""A pipeline's run calls no model. It starts one child for each step, and checkpoints between them."""

from typing import Any

from assembler.conversations.models import Conversation
from assembler.runs.engine import hops, lifecycle
from assembler.runs.engine.step import Step
from assembler.runs.errors import RunFailed
from assembler.runs.models import Run, Status, Trigger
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
        steps[place] = before
    return steps


def advance(step: Step) -> None:
    run = step.run
    for number, checkpoint in enumerate(run.checkpoints, start=1):
        if checkpoint["done"]:
            continue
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
        if child.refusal:
            lifecycle.complete(step, stopped_by=child)
            return
        _save_checkpoint(step, checkpoint, done=True)
        if child.origin.read_outside_text:
            step.mark_outside_text()
        step.save(output=child.output)
    lifecycle.complete(step)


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
