"""The `delegate` action: one agent starts a child run on another seat, and gets its answer."""

from typing import Any

from assembler.agents.models import Agent
from assembler.conversations.models import Conversation
from assembler.runs.engine import hops, lifecycle
from assembler.runs.engine.callers import run_of
from assembler.runs.models import Run, Trigger
from governance.actions.registry import Call, Risk, action, takes, text
from teamup.ground.errors import Invalid
from teamup.ground.text import one_line
from teamup.teams.models import Seat

MAX_DEPTH = 3
MAX_TASK_LENGTH = 50_000


def _helper(call: Call) -> Seat:
    agent = Agent.objects.filter(seat=call.seat).first()
    allowed = {
        seat.slug: seat for seat in (agent.delegates if agent else []) if seat.filler == Seat.Filler.AGENT
    }
    above = list(run_of(call).lineage())
    slug = call.arguments["agent"].strip().removeprefix("@")
    if slug in {run.seat.slug for run in above if run.seat}:
        raise Invalid.field("arguments.agent", "That would be a cycle: this task came from that seat.")
    if slug not in allowed:
        raise Invalid.field(
            "arguments.agent",
            f"You can't delegate to that seat. You may delegate to: {', '.join(allowed) or 'nobody'}.",
        )
    if sum(run.trigger == Trigger.DELEGATION for run in above) >= MAX_DEPTH:
        raise Invalid.field(
            "arguments.agent", f"Delegation goes at most {MAX_DEPTH} deep, so do this yourself."
        )
    return allowed[slug]


@action(
    risk=Risk.DRAFT,
    verb="delegate",
    description="Give a task to another agent, and wait for its answer.",
    schema=takes(
        "agent",
        "task",
        agent=text("A seat's slug.", 51),
        task=text("All that it needs to know.", MAX_TASK_LENGTH),
    ),
    check=_helper,
    is_awaited=True,
    needs_run=True,
)
def delegate(call: Call) -> dict[str, Any]:
    parent, seat, task = run_of(call), _helper(call), call.arguments["task"]
    passed_down = call.origin.passed_down_by(call.seat)
    child = Run(
        team=seat.team,
        seat=seat,
        seat_name=seat.name,
        # Another team's agent never sees this team's card.
        work_item=parent.work_item if seat.team_id == parent.team_id else None,
        title=one_line(task, 120),
        conversation=Conversation.objects.create(team=seat.team, seat=seat, is_internal=True),
        trigger=Trigger.DELEGATION,
        message=task,
        # A review approves the task, and not whatever the child goes on to do.
        origin=parent.origin.replace(
            asked_by=call.actor.label,
            asked_by_name=call.seat.name,
            ceiling=passed_down.ceiling,
            ceilings=passed_down.ceilings,
        ),
        **hops.passed_down(parent),
    )
    return {"run": str(lifecycle.queue(call.actor, child).pk)}
