"""Reads from a step what `moves.next_move` needs to know."""

from assembler.runs.engine import call_outcomes, hops, pacing, unconfirmed, work_done
from assembler.runs.engine.moves import EndedWait, FinalAnswer, Pending, Queued, Running, Waiting
from assembler.runs.engine.step import Step
from assembler.runs.models import ACTIVE, UNFINISHED, Run, Trigger
from governance.proposals.models import Awaited, Proposal


def queued(step: Step) -> Queued:
    run = step.run
    return Queued(
        is_behind_another_run=step.surroundings.shares_conversation and _is_behind_another(run),
        is_seat_at_its_limit=pacing.must_wait(run),
        has_too_many_hops=run.hops > hops.MAX_HOPS,
        awaits_reconciliation=unconfirmed.is_blocked(run.work_item_id, run.conversation_id),
    )


def running(step: Step, *, has_nothing_more_to_say: bool = False) -> Running:
    run = step.run
    calls = call_outcomes.of_latest_calls(step)
    return Running(
        is_cancelled=bool(run.cancel_reason),
        is_pipeline=run.is_pipeline,
        has_nothing_more_to_say=has_nothing_more_to_say,
        # A reviewer's "Try again" can end unconfirmed while the model is being asked.
        unconfirmed=_unconfirmed(step) if run.steps else None,
        answer=_final_answer(step),
        pending=call_outcomes.pending_among(calls),
        has_let_go_of_its_card=bool(calls) and _has_let_go_of_its_card(run),
        has_ruled=bool(calls) and work_done.ruling_of(step) is not None,
    )


def waiting(step: Step) -> Waiting:
    return Waiting(
        is_cancelled=bool(step.run.cancel_reason),
        unconfirmed=_unconfirmed(step),
        ended_wait=_ended_wait(step),
        pending=_pending(step),
    )


def _is_behind_another(run: Run) -> bool:
    others = run.conversation.runs.filter(status__in=UNFINISHED).exclude(pk=run.pk)
    return any(status in ACTIVE or key < run.pk for key, status in others.values_list("pk", "status"))


def _unconfirmed(step: Step) -> Proposal | None:
    may_have_one = step.surroundings.has_unknown_outcomes or step.surroundings.has_children
    return unconfirmed.action_of(step.run) if may_have_one else None


def _final_answer(step: Step) -> FinalAnswer | None:
    reply = step.latest_reply()
    if not (reply and reply[-1].is_final_answer):
        return None
    if (proposal_id := reply[-1].proposal_id) is None:
        return FinalAnswer()
    proposal = step.proposal(proposal_id)
    return FinalAnswer(proposal, is_repeat=proposal not in step.latest_proposals())


def _has_let_go_of_its_card(run: Run) -> bool:
    """By its own action or its child's. When anyone else takes or deletes the card, the run is cancelled."""
    owner = run.parent if run.trigger == Trigger.STEP else run
    if owner is None or owner.trigger != Trigger.ASSIGNMENT:
        return False
    return run.work_item is None or run.work_item.seat_id != owner.seat_id


def _ended_wait(step: Step) -> EndedWait | None:
    proposal = next((one for one in step.latest_proposals() if one.sequel == Awaited.OPEN), None)
    if proposal is None:
        return None
    outcome = call_outcomes.of_proposal(proposal)
    return None if outcome.pending else EndedWait(proposal, outcome.is_good)


def _pending(step: Step) -> Pending:
    if step.run.is_pipeline:
        child = step.run.children.filter(finished_at=None).first()
        return Pending(needs_person=child.needs_person, needs_time=True) if child else Pending()
    answer = _final_answer(step)
    if answer and answer.proposal:
        return call_outcomes.of_proposal(answer.proposal).pending
    return call_outcomes.pending_among(call_outcomes.of_latest_calls(step))
