"""Builds a run's next model call, within its limits, and decides what to do when one fails."""

import json
from dataclasses import dataclass, replace
from typing import Any

from django.conf import settings
from django.db.models import Q

from assembler.agents.models import Agent
from assembler.budgets import ledger
from assembler.budgets.ledger import Allowance, Crowded, OverBudget, PriceUnknown
from assembler.conversations.compaction import Compaction, plan_compaction
from assembler.conversations.history import History, read_history
from assembler.conversations.models import Setup
from assembler.prompts.assembly import GROUND_RULES, RULES_WITHOUT_TOOLS
from assembler.providers import sessions
from assembler.providers.exchange import Reply, Request
from assembler.providers.failures import ProviderFailure
from assembler.providers.models import ModelConnection
from assembler.providers.tokens import count_tokens
from assembler.runs import lifecycle, spending
from assembler.runs.errors import RunFailed
from assembler.runs.models import Run
from governance.gate.stops import is_stopped
from teamup.ground.journal.format import digest
from teamup.ground.outbound.waiting import MAX_WAIT_SECONDS, backoff

MAX_RETRIES = 5
# How long a connection is left alone once failures that no retry fixes have opened its breaker.
BROKEN_PAUSE_SECONDS = 60
# Providers refuse a smaller output limit.
LEAST_OUTPUT_TOKENS = 16
# Lifting a stop brings the run forward, so this only bounds the wait if that is missed.
STOPPED_SECONDS = 2 * 3600


@dataclass(frozen=True)
class Ask:
    connection: ModelConnection
    request: Request
    seconds: float
    # Set when the call is for a summary, and not for the agent's next turn.
    compaction: Compaction | None = None
    is_held_to_token_limit: bool = False
    allowance: Allowance | None = None


class Wait(Exception):
    """The run's job is rescheduled, so that no worker sleeps."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


def next_ask(run: Run) -> Ask | None:
    """The call, with its worst case reserved. None if the run now waits for an admin."""
    if run.seat and is_stopped(run.seat):
        raise Wait(STOPPED_SECONDS)
    ask = _compose(run)
    connection, request = ask.connection, ask.request
    if seconds := connection.seconds_paused:
        recover(run, ask, ProviderFailure(connection.failure_code, retry_after=seconds))
        return next_ask(run)
    if not connection.take_turn():
        raise Wait(backoff(2))
    try:
        allowance = ledger.reserve(
            spending.spender_of(run),
            connection,
            input_tokens=_most_input(run, ask),
            output_tokens=request.max_output_tokens or 0,
        )
    except Crowded:
        raise Wait(backoff(1)) from None
    except OverBudget as refusal:
        spending.wait_for_budget(run, refusal.budget)
    except PriceUnknown:
        if not ask.compaction and _take_seats_new_model(run):
            return next_ask(run)
        spending.wait_for_price(run, connection)
    else:
        return replace(
            ask,
            request=replace(request, max_output_tokens=allowance.reservation.output_tokens),
            allowance=allowance,
        )
    return None


def _most_input(run: Run, ask: Ask) -> int:
    """Where the provider has counted the start of this very history, only the rest is estimated."""
    messages = ask.request.messages
    place = max((place for place, message in enumerate(messages) if message.role == "assistant"), default=0)
    state = messages[place].state or {}
    is_counted = state.get("speaker") == ask.connection.speaker and state.get("asked") == _size(
        ask.request, place
    )
    return (
        state["tokens"] + sum(one.tokens for one in messages[place + 1 :])
        if is_counted
        else ask.request.tokens
    )


def counted_state(ask: Ask, reply: Reply) -> dict[str, Any]:
    if reply.usage is None or ask.connection.preset.protocol == "agents":
        return reply.state
    tokens = reply.usage.input_tokens + reply.usage.output_tokens
    return reply.state | {"tokens": tokens, "asked": _size(ask.request, len(ask.request.messages))}


def _size(request: Request, messages: int) -> list[int]:
    return [
        len(request.instructions),
        len(request.tools),
        messages,
        sum(len(one.text) for one in request.messages[:messages]),
    ]


def _compose(run: Run) -> Ask:
    tokens_left, seconds = _check_limits(run)
    gone = RunFailed("model_connection_missing", "The agent's model connection was deleted.")
    connection = run.model_connection or _fall_back(run, gone)
    assert run.setup is not None
    history = read_history(run.conversation)
    budget = _room(connection) - count_tokens(run.setup.instructions + json.dumps(run.setup.tools))
    if run.limits["compact_after_turns"]:
        reader = run.summary_connection or connection
        turns, overlap = run.limits["compact_after_turns"], run.limits["compact_overlap"]
        if compaction := plan_compaction(
            history, after_turns=turns, overlap=overlap, budget=budget, reader_budget=_room(reader)
        ):
            longest = min(
                compaction.request.max_output_tokens or reader.max_output_tokens, reader.max_output_tokens
            )
            return Ask(reader, replace(compaction.request, max_output_tokens=longest), seconds, compaction)
    longest = min(
        connection.max_output_tokens, run.options.get("max_output_tokens") or connection.max_output_tokens
    )
    if history.tokens() > budget and not any(warning["code"] == "history_cut" for warning in run.warnings):
        lifecycle.warn(
            run,
            "history_cut",
            "The conversation did not fit the model's context, so some of it was left out.",
        )
    request = Request(
        run.setup.instructions,
        history.fitted(budget),
        run.setup.tools,
        tool_choice="none" if _is_stuck(run, history) else "auto",
        max_output_tokens=min(longest, max(tokens_left, LEAST_OUTPUT_TOKENS)),
        conversation_id=run.conversation_id,
        seat_id=run.seat_id,
    )
    return Ask(connection, request, seconds, is_held_to_token_limit=tokens_left < longest)


def note_health(connection: ModelConnection, outcome: Reply | ProviderFailure) -> None:
    if isinstance(outcome, ProviderFailure) and outcome.is_of_the_connection:
        seconds = (
            min(outcome.retry_after or 0, MAX_WAIT_SECONDS) if outcome.is_retryable else BROKEN_PAUSE_SECONDS
        )
        connection.note_failure(outcome.code, seconds=seconds)
    elif connection.failures:
        connection.note_success()


def recover(run: Run, ask: Ask, failure: ProviderFailure) -> None:
    """Returns if the run can ask again at once. Otherwise it raises Wait or RunFailed."""
    if ask.compaction:
        give_up_compacting(run, failure.message)
        return
    _check_limits(run)
    if failure.code == "tools_unsupported" and run.setup and run.setup.tools:
        instructions = run.setup.instructions.replace(GROUND_RULES, RULES_WITHOUT_TOOLS)
        lifecycle.save(run, setup=Setup.objects.create(instructions=instructions, tools=[]))
        lifecycle.warn(run, failure.code, f"{failure.message} It was asked for plain text instead.")
        return
    # Other runs have already shown that it is down, so one that has a fallback need not wait.
    is_hopeless = (failure.retry_after or 0) > MAX_WAIT_SECONDS or (
        ask.connection.is_failing and run.fallback_connection_id
    )
    if failure.is_retryable and run.failed_calls < MAX_RETRIES and not is_hopeless:
        lifecycle.save(run, failed_calls=run.failed_calls + 1)
        raise Wait(backoff(run.failed_calls, failure.retry_after))
    _fall_back(
        run,
        RunFailed(failure.code, failure.message, ask.connection if failure.is_of_the_connection else None),
    )


def give_up_compacting(run: Run, why: str) -> None:
    lifecycle.save(run, limits=run.limits | {"compact_after_turns": None})
    lifecycle.warn(
        run,
        "compaction_failed",
        f"The conversation could not be summarized, so the run went on without. {why}",
    )


def _check_limits(run: Run) -> tuple[int, float]:
    """The tokens and seconds that are left. Waiting for people or other runs is not working time."""
    limits = run.limits
    tokens, seconds = (
        limits["tokens"] - run.total_tokens - run.estimated_tokens,
        limits["seconds"] - run.latency_ms / 1000,
    )
    if run.steps >= limits["steps"]:
        raise RunFailed("step_limit", f"The agent used all of its {run.steps} steps without finishing.")
    if tokens <= 0:
        raise RunFailed(
            "token_limit", f"The agent used all of its {limits['tokens']:,} tokens without finishing."
        )
    if seconds <= 0:
        raise RunFailed(
            "time_limit", f"The agent worked for all of its {limits['seconds']:,} seconds without finishing."
        )
    return tokens, min(seconds, settings.TEAMUP_MODEL_DEADLINE_SECONDS)


def _room(connection: ModelConnection) -> int:
    return connection.context_tokens - connection.max_output_tokens


def _fall_back(run: Run, cause: RunFailed) -> ModelConnection:
    fallback = run.fallback_connection
    if fallback is None or cause.code == "provider_session_unavailable":
        raise cause
    lifecycle.tell_admins(cause)
    _change_model(run, fallback, fallback_connection=None)
    lifecycle.warn(run, "fallback_used", f"{cause.message} The fallback, {fallback.name}, took over.")
    return fallback


def _take_seats_new_model(run: Run) -> bool:
    """A run's model is frozen, but giving its seat another is one way to end its wait for a price."""
    agent = Agent.objects.select_related("model_connection").filter(Q(seat=run.seat_id)).first()
    if agent is None or agent.model_connection is None:
        return False
    is_on_fallback = any(warning["code"] == "fallback_used" for warning in run.warnings)
    wanted = agent.fallback_connection if is_on_fallback else agent.model_connection
    if wanted is None or wanted.pk == run.model_connection_id:
        return False
    news = f"The price of {run.model} was not known. Its seat's new model, {wanted.name}, took over."
    _change_model(run, wanted)
    lifecycle.warn(run, "model_changed", news)
    return True


def _change_model(run: Run, connection: ModelConnection, **fields: Any) -> None:
    sessions.release(conversation_id=run.conversation_id)
    # What the first model has earned is not the next one's.
    configuration_hash = digest([run.origin["configuration_hash"], connection.speaker])
    lifecycle.save(
        run,
        model_connection=connection,
        model=connection.model,
        failed_calls=0,
        origin=run.origin | {"configuration_hash": configuration_hash},
        **fields,
    )


def _is_stuck(run: Run, history: History) -> bool:
    """Small models repeat a call whatever they are told. After two such turns, they are asked for words only."""
    turns = [
        [item.data for item in unit if item.kind == "call" and item.run_id == run.pk]
        for unit in history.units[-2:]
    ]
    return len(turns) == 2 and all(calls and all("repeats" in call for call in calls) for calls in turns)
