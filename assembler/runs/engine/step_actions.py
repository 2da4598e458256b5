"""What a pipeline's step can say of the work before it. Each ends the step's run; `pipelines.py` does the rest."""

from collections.abc import Iterable
from typing import Any

from assembler.runs.engine.callers import run_of
from assembler.runs.models import Run, Trigger
from governance.actions.registry import Action, Call, Risk, action, takes, text
from governance.proposals.models import Proposal
from teamup.ground.errors import Invalid

# How often one step may send the work back. The next time, the pipeline stops.
MAX_ROUNDS = 2
_REASON = text("What is wrong, so that it can be put right.", 2000)


def steps_before(run: Run) -> list[dict[str, Any]]:
    """The checkpoints of the steps before this run's."""
    if run.trigger != Trigger.STEP or run.parent is None:
        raise Invalid("Only a step of a pipeline can do this.")
    return [one for one in run.parent.checkpoints if one["done"]]


def _check_step_number(call: Call) -> None:
    count = len(steps_before(run_of(call)))
    if not 1 <= call.arguments.get("step", count) <= count:
        raise Invalid.field(
            "arguments.step", f"Give a number from 1 to {count}." if count else "Yours is the first step."
        )


@action(
    risk=Risk.READ,
    verb="send the work back",
    description="Send the work back to an earlier step of the pipeline, to be put right. It then comes to you again.",
    schema=takes(
        "reason",
        reason=_REASON,
        step={
            "type": "integer",
            "description": "Its number, from 1. Leave it out for the step before yours.",
        },
    ),
    check=_check_step_number,
    needs_run=True,
    is_for_steps=True,
)
def send_work_back(call: Call) -> dict[str, Any]:
    return {"step": int(call.arguments.get("step", len(steps_before(run_of(call)))))}


@action(
    risk=Risk.READ,
    verb="stop the pipeline",
    description="Stop the pipeline, because the work must not go on. No later step runs, and a person takes it from here.",
    schema=takes("reason", reason=_REASON),
    check=lambda call: steps_before(run_of(call)),
    needs_run=True,
    is_for_steps=True,
)
def stop_pipeline(call: Call) -> dict[str, Any]:
    return {"is_stopped": True}


def actions_of_step(run: Run) -> list[Action]:
    if run.trigger != Trigger.STEP or run.parent is None:
        return []
    return [send_work_back, stop_pipeline] if steps_before(run) else [stop_pipeline]


def ruling_among(proposals: Iterable[Proposal]) -> Proposal | None:
    """The first use of either that took effect."""
    names = (send_work_back.name, stop_pipeline.name)
    return next((one for one in proposals if one.action in names and one.took_effect), None)
