"""The job that advances a run: one short transaction, one model call, and again.

Each step works out what to do from the stored conversation, so any worker can take over at any point.
"""

import math
import time
from dataclasses import dataclass

from django.db import transaction

from assembler.budgets import ledger
from assembler.budgets.models import Budget
from assembler.conversations.models import Item
from assembler.conversations.store import message
from assembler.providers.calling import call_model
from assembler.providers.exchange import Reply
from assembler.providers.failures import ProviderFailure
from assembler.providers.tokens import fenced
from assembler.runs import (
    asking,
    changes,
    doubts,
    hops,
    lifecycle,
    outcomes,
    pacing,
    partial_text,
    pipelines,
    preparing,
    replies,
    spending,
)
from assembler.runs.asking import Ask
from assembler.runs.errors import RunFailed
from assembler.runs.models import Run, Status, Trigger
from governance.proposals.lifecycle import NeedsReconciliation
from governance.proposals.models import TURNED_DOWN, Proposal
from governance.proposals.models import Status as ProposalStatus
from governance.proposals.reports import report
from teamup.board.models import WorkItem
from teamup.ground.actors import Actor
from teamup.ground.jobs.queue import enqueue
from teamup.ground.jobs.registry import job
from teamup.ground.jobs.runner import Lease


@dataclass(frozen=True)
class Answer:
    ask: Ask
    outcome: Reply | ProviderFailure
    milliseconds: int


News = preparing.Plan | RunFailed | Answer | None


@transaction.atomic
def give_up(*, run_id: str) -> None:
    run = lifecycle.hold(Run.objects.get(pk=run_id))
    if not run.is_finished:
        lifecycle.fail(
            run,
            RunFailed(
                "internal_error", "TeamUp could not go on with this run. The operator's log has the cause."
            ),
        )


def start_afresh(actor: Actor, *, run_id: str) -> str | None:
    run = Run.objects.filter(pk=run_id).first()
    if run is None or not run.is_finished:
        return None
    *_, outermost = run.lineage()
    changes.retry_run(actor=actor, run=outermost, only_if_undone=True)
    return "its run had failed, so a new run has taken up the work."


@job(lifecycle.WAKE, gave_up=give_up, start_afresh=start_afresh)
@transaction.atomic
def wake(lease: Lease, *, run_id: str) -> None:
    if run := Run.objects.filter(pk=run_id).first():
        lifecycle.wake(lifecycle.hold(run))


@job(lifecycle.ADVANCE, gave_up=give_up, start_afresh=start_afresh, calls_model=True)
def advance(lease: Lease, *, run_id: str) -> None:
    run = (
        Run.objects.select_related("work_item__team", "conversation")
        .filter(pk=run_id, job_id=lease.job_id)
        .first()
    )
    if run is None:
        return
    news: News = preparing.plan(run) if run.status == Status.QUEUED and not run.checkpoints else None
    while True:
        with transaction.atomic():
            lease.confirm()
            run = lifecycle.hold(run)
            ask = _step(run, news, lease) if run.job_id == lease.job_id else None
        if ask is None:
            return
        news = _call(run, ask)


def _call(run: Run, ask: Ask) -> Answer:
    outcome: Reply | ProviderFailure
    started = time.monotonic()
    with partial_text.writer(run) as write:
        try:
            outcome = call_model(
                ask.connection, ask.request, on_text=None if ask.compaction else write, seconds=ask.seconds
            )
        except ProviderFailure as failure:
            outcome = failure
    return Answer(ask, outcome, math.ceil((time.monotonic() - started) * 1000))


def _step(run: Run, news: News, lease: Lease) -> Ask | None:
    try:
        if run.is_held and not run.cancel_reason:
            raise asking.Wait(asking.STOPPED_SECONDS)
        if run.status == Status.QUEUED:
            if lifecycle.is_behind_another(run):
                # The run ahead gives this one a new job when it ends.
                return None
            if pacing.must_wait(run):
                lifecycle.save(run, job_id=None)
                # A review may have made room since the count was taken.
                enqueue(pacing.RELEASE, delay=1, seat_id=str(run.seat_id))
                return None
            hops.check(run)
            if doubts.is_blocked(run.work_item_id, run.conversation_id):
                raise RunFailed(NeedsReconciliation.code, NeedsReconciliation().message)

        if run.checkpoints:
            pipelines.advance(run)
            return None
        if isinstance(news, RunFailed):
            raise news
        if isinstance(news, preparing.Plan) and news.revision != run.conversation.revision:
            lease.give_back(attempts=0)
            return None
        if isinstance(news, preparing.Plan):
            preparing.begin(run, news)
        elif news is None:
            lifecycle.add_charges(run, ledger.settle_lost(source=run.source))
        elif not _take_answer(run, news):
            return None
        return _go_on(run)
    except asking.Wait as wait:
        # In this transaction, so that a cancel sees at once that no call is in flight.
        lease.give_back(wait.seconds, attempts=0)
        return None
    except RunFailed as failure:
        lifecycle.fail(run, failure)
        return None


def _take_answer(run: Run, answer: Answer) -> bool:
    """False if there is nothing more to do for now."""
    ask, outcome = answer.ask, answer.outcome
    milliseconds = 0 if ask.compaction and isinstance(outcome, ProviderFailure) else answer.milliseconds
    assert ask.allowance is not None
    asking.note_health(ask.connection, outcome)
    charge = ledger.settle(ask.allowance.reservation, ask.connection, outcome)
    lifecycle.add_charges(run, [charge], latency_ms=run.latency_ms + milliseconds)
    if isinstance(outcome, ProviderFailure):
        if not run.cancel_reason:
            asking.recover(run, ask, outcome)
    elif outcome.is_cut_off and (budget := ask.allowance.held_by) and not run.cancel_reason:
        # The budget cut it short, so it is asked for again once there is room.
        if Budget.objects.filter(pk=budget.pk, limit=budget.limit).exists():
            spending.wait_for_budget(run, budget)
            return False
    elif ask.compaction:
        replies.take_summary(run, ask, outcome)
    else:
        replies.take_reply(run, ask, outcome)
        if not (outcome.calls or outcome.text.strip() or outcome.is_paused or run.cancel_reason):
            lifecycle.complete(run)
            return False
    return True


def _go_on(run: Run) -> Ask | None:
    if run.cancel_reason:
        lifecycle.cancel(run)
        return None
    # A reviewer's "Try again" can end in doubt while the model is being asked.
    if run.steps and lifecycle.end_if_in_doubt(run):
        return None
    last = outcomes.last_item(run)
    if last and last.turn_id and last.role == "assistant" and not last.data.get("is_paused"):
        return _after_final_answer(run, last)
    calls = outcomes.open_calls(run, last)
    if not calls.are_decided:
        lifecycle.pause(run, needs_person=calls.needs_person)
        return None
    lifecycle.add_items(run, calls.results)
    if calls.bring_outside_text:
        lifecycle.mark_outside_text(run)
    if calls.results and _has_let_go_of_its_card(run):
        lifecycle.complete(run)
        return None
    return asking.next_ask(run)


def _after_final_answer(run: Run, answer: Item) -> Ask | None:
    proposal = Proposal.objects.get(pk=answer.data["proposal"]) if "proposal" in answer.data else None
    if proposal is None or proposal.status == ProposalStatus.EXECUTED:
        lifecycle.complete(run)
    elif not proposal.is_settled:
        lifecycle.pause(run, needs_person=proposal.needs_person)
    elif proposal.status not in TURNED_DOWN:
        raise RunFailed(
            f"action_{proposal.status}", f"Its answer could not be used to {proposal.verb}. {proposal.error}"
        )
    elif (proposal.source, proposal.batch) != (run.source, run.batch):
        raise RunFailed(
            "output_unusable",
            f"The model gave the same answer that {proposal.decided_by} turned down before.",
        )
    else:
        review = fenced("review", outcomes.as_text(run, report(proposal)))
        lifecycle.add_items(
            run, [message("user", f"Your answer was proposed as {proposal.action}.\n{review}")]
        )
        return asking.next_ask(run)
    return None


def _has_let_go_of_its_card(run: Run) -> bool:
    """By its own action or its child's. When anyone else takes or deletes the card, the run is cancelled."""
    owner = run.parent if run.trigger == Trigger.STEP else run
    if owner is None or owner.trigger != Trigger.ASSIGNMENT:
        return False
    return (
        owner.work_item_id is None
        or not WorkItem.objects.filter(pk=owner.work_item_id, seat=owner.seat_id).exists()
    )
