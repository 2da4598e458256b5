"""The job that advances a run: one short transaction, one model call, and again.

Each step works out what to do from the stored conversation, so any worker can take over at any point.
"""

import random
from dataclasses import dataclass

from django.db import transaction

from assembler.conversations.history import history
from assembler.conversations.models import Item
from assembler.conversations.store import append, message
from assembler.prompts.fitting import fenced
from assembler.providers.calling import call_model
from assembler.providers.exchange import Reply, Request
from assembler.providers.failures import ProviderFailure
from assembler.providers.models import ModelConnection
from assembler.runs import lifecycle, outcomes, preparing, replies
from assembler.runs.lifecycle import RunFailed
from assembler.runs.models import Run, Status
from governance.proposals.models import Proposal
from governance.proposals.models import Status as ProposalStatus
from teamup.ground.jobs.registry import job
from teamup.ground.jobs.runner import Later, Lease

MAX_RETRIES = 3
MAX_RETRY_SECONDS = 600


@dataclass(frozen=True)
class Ask:
    connection: ModelConnection
    request: Request


@dataclass(frozen=True)
class Answer:
    request: Request
    outcome: Reply | ProviderFailure


@transaction.atomic
def give_up(*, run_id: str) -> None:
    run = lifecycle.hold(Run.objects.get(pk=run_id))
    if run.status in (Status.QUEUED, Status.RUNNING):
        lifecycle.fail(
            run,
            RunFailed(
                "internal_error", "TeamUp could not go on with this run. The operator's log has the cause."
            ),
        )


@job(lifecycle.ADVANCE, gave_up=give_up)
def advance(lease: Lease, *, run_id: str) -> None:
    run = Run.objects.select_related("work_item__team").filter(pk=run_id).first()
    if run is None:
        return
    news: preparing.Plan | RunFailed | Answer | None = (
        preparing.plan(run) if run.status == Status.QUEUED else None
    )
    while True:
        with transaction.atomic():
            lease.confirm()
            run = lifecycle.hold(run)
            wanted = _step(run, news) if run.job_id == lease.job_id else None
        if wanted is None:
            return
        if isinstance(wanted, Later):
            raise wanted
        try:
            news = Answer(wanted.request, call_model(wanted.connection, wanted.request))
        except ProviderFailure as failure:
            news = Answer(wanted.request, failure)


def _step(run: Run, news: preparing.Plan | RunFailed | Answer | None) -> Ask | Later | None:
    try:
        if run.status == Status.QUEUED and lifecycle.is_behind_another(run):
            # The run ahead gives this one a new job when it ends.
            return None
        if isinstance(news, RunFailed):
            raise news
        if isinstance(news, preparing.Plan):
            preparing.begin(run, news)
        elif news and isinstance(news.outcome, Reply):
            replies.take_reply(run, news.request, news.outcome)
            run.refresh_from_db(fields=["cancel_reason", "work_item"])
            if not news.outcome.calls and not news.outcome.text.strip() and not run.cancel_reason:
                lifecycle.complete(run)
                return None
        elif news and isinstance(news.outcome, ProviderFailure) and not run.cancel_reason:
            return _recover(run, news.outcome) or _go_on(run)
        return _go_on(run)
    except RunFailed as failure:
        lifecycle.fail(run, failure)
        return None


def _recover(run: Run, failure: ProviderFailure) -> Later | None:
    """Waits and asks again, or turns to the fallback, or gives up."""
    if (
        failure.is_retryable
        and run.failed_calls < MAX_RETRIES
        and (failure.retry_after or 0) <= MAX_RETRY_SECONDS
    ):
        lifecycle.save(run, failed_calls=run.failed_calls + 1)
        return Later(max(failure.retry_after or 0, 2**run.failed_calls * random.uniform(0.25, 0.5)))
    _fall_back(run, RunFailed(failure.code, failure.message))
    return None


def _fall_back(run: Run, cause: RunFailed) -> ModelConnection:
    fallback = run.fallback_connection
    if fallback is None:
        raise cause
    lifecycle.save(
        run, model_connection=fallback, model=fallback.model, fallback_connection=None, failed_calls=0
    )
    lifecycle.warn(run, "fallback_used", f"{cause.message} The fallback, {fallback.name}, took over.")
    return fallback


def _go_on(run: Run) -> Ask | None:
    last = outcomes.last_item(run)
    if run.cancel_reason:
        lifecycle.cancel(run)
    elif last and last.data.get("role") == "assistant":
        return _after_final_answer(run, last)
    elif not outcomes.answer_open_calls(run):
        lifecycle.pause(run)
    elif _has_let_go_of_its_card(run):
        lifecycle.complete(run)
    else:
        return _ask(run)
    return None


def _after_final_answer(run: Run, answer: Item) -> Ask | None:
    proposal = Proposal.objects.filter(pk=answer.data.get("proposal")).first()
    if proposal is None or proposal.status == ProposalStatus.EXECUTED:
        lifecycle.complete(run)
    elif not proposal.is_settled:
        lifecycle.pause(run)
    elif proposal.status != ProposalStatus.REJECTED:
        raise RunFailed(
            f"action_{proposal.status}", f"Its answer could not be used to {proposal.verb}. {proposal.error}"
        )
    elif proposal.source != run.source:
        raise RunFailed(
            "output_unusable", f"The model gave the same answer that {proposal.decided_by} rejected before."
        )
    else:
        review = fenced("review", outcomes.as_text(run, outcomes.report(proposal)))
        append(
            run.conversation,
            [message("user", f"Your answer was proposed as {proposal.action}.\n{review}")],
            run_id=run.pk,
        )
        return _ask(run)
    return None


def _has_let_go_of_its_card(run: Run) -> bool:
    """By its own action. When anyone else takes or deletes the card, the run is cancelled instead."""
    return run.work_item is None or run.work_item.seat_id != run.seat_id


def _ask(run: Run) -> Ask:
    if run.steps >= run.limits["steps"]:
        raise RunFailed("step_limit", f"The agent used all of its {run.steps} steps without finishing.")
    gone = RunFailed("model_connection_missing", "The agent's model connection was deleted.")
    connection = run.model_connection or _fall_back(run, gone)
    assert run.setup is not None
    messages = history(run.conversation)
    return Ask(
        connection,
        Request(run.setup.instructions, messages, run.setup.tools, "none" if _is_stuck(run) else "auto"),
    )


def _is_stuck(run: Run) -> bool:
    """Small models repeat a call whatever they are told. After two repeats, they are asked for words only."""
    calls = (
        list(Item.objects.filter(run_id=run.pk, kind=Item.Kind.CALL).order_by("-number")[:2])
        if run.steps > 1
        else []
    )
    return len(calls) == 2 and all("repeats" in call.data for call in calls)
