"""Takes in a model's reply: records it, and puts what it proposes to the gate."""

from dataclasses import asdict
from typing import Any

from assembler.conversations.models import Item, Turn
from assembler.conversations.store import append, message
from assembler.providers.exchange import Reply, Request, ToolCall
from assembler.runs import lifecycle, outcomes
from assembler.runs.lifecycle import RunFailed
from assembler.runs.models import Run
from governance.actions.origin import Origin
from governance.actions.registry import Action, Arguments, Call, Risk, find_action
from governance.proposals.drafts import draft
from governance.proposals.execution import SKIPPED, carry_out
from governance.proposals.lifecycle import Repeated, propose, settle
from governance.proposals.models import Proposal, Status
from teamup.ground.errors import Invalid
from teamup.ground.text import BadJSON, one_line, parse_json

MAX_CALLS_PER_TURN = 100
MAX_RETRIES_FOLLOWED = 20


def take_reply(run: Run, request: Request, reply: Reply) -> None:
    """Raises RunFailed, after recording the reply, if nothing can be made of it."""
    turn = _record_turn(run, request, reply)
    text = reply.text.strip()
    said = message("assistant", text)
    items = [said] if text else []
    try:
        if run.cancel_reason:
            items += [
                _call_item(call, error="The run was cancelled.") for call in reply.calls[:MAX_CALLS_PER_TURN]
            ]
        elif reply.is_cut_off:
            raise RunFailed(
                "output_truncated", "The model's reply was cut off. Raise the connection's longest reply."
            )
        elif len(reply.calls) > MAX_CALLS_PER_TURN:
            raise RunFailed(
                "output_unusable", f"The model made more than {MAX_CALLS_PER_TURN} calls in one turn."
            )
        elif reply.calls:
            items += _propose_calls(run, reply.calls)
        elif not outcomes.changes_of(run).exists():
            said.data |= _propose_text(run, text)
    finally:
        for item in items:
            item.turn = turn
        append(run.conversation, items, run_id=run.pk)
    carry_out(run.source, run.steps)


def _record_turn(run: Run, request: Request, reply: Reply) -> Turn:
    assert run.setup is not None
    usage = asdict(reply.usage) if reply.usage else {}
    lifecycle.save(
        run,
        steps=run.steps + 1,
        failed_calls=0,
        uncounted_steps=run.uncounted_steps + (not usage),
        latency_ms=run.latency_ms + reply.latency_ms,
        output=reply.text.strip() or run.output,
        **{name: getattr(run, name) + count for name, count in usage.items()},
    )
    return Turn.objects.create(
        conversation=run.conversation,
        setup=run.setup,
        model=run.model,
        tool_choice=request.tool_choice,
        latency_ms=reply.latency_ms,
        **usage,
    )


def _call_item(call: ToolCall, **fate: str) -> Item:
    return Item(
        kind=Item.Kind.CALL, data={"id": call.id, "name": call.name, "arguments": call.arguments, **fate}
    )


def _propose_calls(run: Run, calls: tuple[ToolCall, ...]) -> list[Item]:
    items, after_refusal = [], False
    for call in calls:
        action = find_action(call.name)
        try:
            proposal = _propose(run, *_understand(run, action, call))
        except Invalid as invalid:
            items.append(_call_item(call, error=invalid.message))
            after_refusal |= action is not None and action.risk != Risk.READ
        except Repeated as repeated:
            items.append(_call_item(call, repeats=str(repeated.earlier.pk)))
            after_refusal |= repeated.earlier.status == Status.REJECTED
        else:
            items.append(_call_item(call, proposal=str(proposal.pk)))
            # A change may announce the one before it, which never became a proposal.
            if after_refusal and proposal.status == Status.APPROVED and proposal.risk != Risk.READ:
                settle(proposal, Status.SKIPPED, SKIPPED)
    return items


def _understand(run: Run, action: Action | None, call: ToolCall) -> tuple[Action, Any]:
    if action is None:
        offered = ", ".join(tool["name"] for tool in run.setup.tools) if run.setup else ""
        raise Invalid(f"Unknown action “{one_line(call.name, 80)}”. Yours are: {offered or 'none'}.")
    try:
        return action, parse_json(call.arguments)
    except BadJSON as error:
        raise Invalid(f"The arguments are invalid. {one_line(str(error), 300)}") from None


def _propose_text(run: Run, text: str) -> dict[str, str]:
    """A model that only writes text still gets its work reviewed, as the skill's primary action."""
    if not text:
        raise RunFailed("output_empty", "The model's reply was empty.")
    action = find_action(run.result["action"]) if run.result else None
    if action is None or action.from_text is None or run.work_item is None:
        return {}
    try:
        return {"proposal": str(_propose(run, action, action.from_text(text, run.work_item)).pk)}
    except Repeated as repeated:
        return {"proposal": str(repeated.earlier.pk)}
    except Invalid as invalid:
        raise RunFailed(
            "output_unusable", f"The model's answer can't be used to {action.verb}. {invalid.message}"
        ) from None


def _propose(run: Run, action: Action, arguments: Arguments) -> Proposal:
    assert run.seat is not None
    call = Call(run.seat, arguments, run.source, Origin(**run.origin))
    drafted = draft(action, call, run.work_item)
    return propose(drafted, batch=run.steps, work_item=run.work_item, earlier_sources=_retried_sources(run))


def _retried_sources(run: Run) -> list[str]:
    sources: list[str] = []
    while run.retry_of and len(sources) < MAX_RETRIES_FOLLOWED:
        run = run.retry_of
        sources.append(run.source)
    return sources
