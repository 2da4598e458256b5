"""Takes in a model's reply: records it, and puts what it proposes to the gate."""

from dataclasses import asdict
from typing import Any

from django.db.models import Q

from assembler.conversations.models import Item, Setup, Turn
from assembler.conversations.store import message
from assembler.providers.exchange import Reply, ToolCall
from assembler.providers.tokens import count_tokens
from assembler.runs import lifecycle, outcomes
from assembler.runs.asking import Ask, counted_state, give_up_compacting
from assembler.runs.errors import RunFailed
from assembler.runs.models import Run, Trigger
from governance.actions.origin import Origin
from governance.actions.registry import Action, Arguments, Call, Risk, find_action
from governance.proposals.drafts import draft
from governance.proposals.execution import SKIPPED, carry_out
from governance.proposals.lifecycle import Repeated, propose, settle
from governance.proposals.models import TURNED_DOWN, Finding, Proposal, Status
from teamup.ground.errors import Invalid
from teamup.ground.text import BadJSON, one_line, parse_json

MAX_CALLS_PER_TURN = 100


def take_reply(run: Run, ask: Ask, reply: Reply) -> None:
    """Raises RunFailed, after recording the reply, if nothing can be made of it."""
    assert run.setup is not None
    text = reply.text.strip()
    before = outcomes.last_item(run) if run.output else None
    answer = f"{run.output}\n\n{text}".strip() if before and before.data.get("is_paused") else text
    turn = _record_turn(run, ask, reply, run.setup, steps=run.steps + 1, output=answer or run.output)
    said = message("assistant", text, step=run.steps)
    items = [said] if text else []
    try:
        if run.cancel_reason:
            items += [
                _call_item(call, error="The run was cancelled.") for call in reply.calls[:MAX_CALLS_PER_TURN]
            ]
        elif reply.is_cut_off:
            raise _cut_off(run, ask)
        elif len(reply.calls) > MAX_CALLS_PER_TURN:
            raise RunFailed(
                "output_unusable", f"The model made more than {MAX_CALLS_PER_TURN} calls in one turn."
            )
        elif reply.calls:
            items += _propose_calls(run, reply.calls)
        elif reply.is_paused:
            said.data["is_paused"] = True
        elif not _has_proposed_a_change(run):
            said.data |= _propose_text(run, answer)
    except RunFailed:
        _save(run, turn, items)
        raise
    _save(run, turn, items)
    if any("proposal" in item.data for item in items):
        carry_out(run.source, run.batch)
        # An action may have deleted the run's own card.
        run.refresh_from_db(fields=["work_item"])


def take_summary(run: Run, ask: Ask, reply: Reply) -> None:
    assert ask.compaction is not None
    turn = _record_turn(
        run, ask, reply, Setup.objects.create(instructions=ask.request.instructions, tools=[])
    )
    if reply.is_cut_off or not reply.text.strip():
        give_up_compacting(run, "The summary was empty or cut off.")
    else:
        _save(run, turn, [ask.compaction.item(reply.text.strip())])


def _save(run: Run, turn: Turn, items: list[Item]) -> None:
    for item in items:
        item.turn = turn
    lifecycle.add_items(run, items)


def _record_turn(run: Run, ask: Ask, reply: Reply, setup: Setup, **progress: Any) -> Turn:
    usage = asdict(reply.usage) if reply.usage else {}
    written = count_tokens(reply.text + "".join(call.arguments for call in reply.calls))
    lifecycle.save(
        run,
        failed_calls=0,
        uncounted_steps=run.uncounted_steps + (not usage),
        estimated_tokens=run.estimated_tokens + (0 if usage else ask.request.tokens + written),
        **progress,
    )
    return Turn.objects.create(
        conversation=run.conversation,
        previous_id=run.conversation.last_turn_id,
        setup=setup,
        model=ask.connection.model,
        tool_choice=ask.request.tool_choice,
        latency_ms=reply.latency_ms,
        provider_state=counted_state(ask, reply),
        **usage,
    )


def _cut_off(run: Run, ask: Ask) -> RunFailed:
    if ask.is_held_to_token_limit:
        return RunFailed(
            "token_limit", f"The agent used all of its {run.limits['tokens']:,} tokens in mid-reply."
        )
    return RunFailed(
        "output_truncated", "The model's reply was cut off. Raise the connection's longest reply."
    )


def _has_proposed_a_change(run: Run) -> bool:
    if run.trigger == Trigger.MENTION:
        # Whatever else it did, the person who asked is owed an answer.
        return outcomes.changes_of(run).filter(action="comment").exclude(status=Status.SENT_BACK).exists()
    # What was sent back is still owed, so words that follow are its revision.
    if outcomes.changes_of(run).exclude(status=Status.SENT_BACK).exists():
        return True
    if not run.retry_of_id:
        return False
    # Otherwise a retry's "that is done already" would be proposed as the work.
    has_repeated = any("repeats" in call for call in outcomes.calls_of(run))
    took_effect = Q(status=Status.EXECUTED) | Q(finding=Finding.HAPPENED)
    return has_repeated or outcomes.changes_of(run, with_retried=True).filter(took_effect).exists()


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
            after_refusal |= action is None or action.risk != Risk.READ
        except Repeated as repeated:
            items.append(_call_item(call, repeats=str(repeated.earlier.pk)))
            after_refusal |= repeated.earlier.status in TURNED_DOWN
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
    if run.seat and action.name not in run.seat.actions and _has_used_a_connector(run):
        # An agent that only looks things up has no way to write, so its answer is the run's output.
        return {}
    try:
        return {"proposal": str(_propose(run, action, action.from_text(text, run.work_item)).pk)}
    except Repeated as repeated:
        return {"proposal": str(repeated.earlier.pk)}
    except Invalid as invalid:
        raise RunFailed(
            "output_unusable", f"The model's answer can't be used to {action.verb}. {invalid.message}"
        ) from None


def _has_used_a_connector(run: Run) -> bool:
    return Proposal.objects.filter(source=run.source, destination__has_key="connector").exists()


def _propose(run: Run, action: Action, arguments: Arguments) -> Proposal:
    assert run.seat is not None
    drafted = draft(action, Call(run.seat, arguments, run.source, Origin(**run.origin)), run.work_item)
    sources = [run.source, *outcomes.earlier_sources(run)]
    return propose(drafted, batch=run.batch, work_item=run.work_item, repeats_in=Q(source__in=sources))
