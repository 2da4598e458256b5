"""Builds a run's next model call, within its limits, and decides what to do when one fails."""

import json
import random
from dataclasses import dataclass, replace

from django.conf import settings

from assembler.conversations.compaction import Compaction, plan_compaction
from assembler.conversations.history import History, read_history
from assembler.conversations.models import Setup
from assembler.prompts.assembly import GROUND_RULES, RULES_WITHOUT_TOOLS
from assembler.providers.exchange import Request
from assembler.providers.failures import ProviderFailure
from assembler.providers.models import ModelConnection
from assembler.providers.tokens import count_tokens
from assembler.runs import lifecycle
from assembler.runs.errors import RunFailed
from assembler.runs.models import Run

MAX_RETRIES = 3
MAX_RETRY_SECONDS = 600
# Providers refuse a smaller output limit.
LEAST_OUTPUT_TOKENS = 16


@dataclass(frozen=True)
class Ask:
    connection: ModelConnection
    request: Request
    seconds: float
    # Set when the call is for a summary, and not for the agent's next turn.
    compaction: Compaction | None = None
    is_held_to_token_limit: bool = False


def next_ask(run: Run) -> Ask:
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
    )
    return Ask(connection, request, seconds, is_held_to_token_limit=tokens_left < longest)


def recover(run: Run, failure: ProviderFailure) -> float:
    """Returns the seconds to wait before asking again: none, if the fallback takes over."""
    _check_limits(run)
    if failure.code == "tools_unsupported" and run.setup and run.setup.tools:
        instructions = run.setup.instructions.replace(GROUND_RULES, RULES_WITHOUT_TOOLS)
        lifecycle.save(run, setup=Setup.objects.create(instructions=instructions, tools=[]))
        lifecycle.warn(run, failure.code, f"{failure.message} It was asked for plain text instead.")
        return 0
    if (
        failure.is_retryable
        and run.failed_calls < MAX_RETRIES
        and (failure.retry_after or 0) <= MAX_RETRY_SECONDS
    ):
        lifecycle.save(run, failed_calls=run.failed_calls + 1)
        return max(failure.retry_after or 0, 2**run.failed_calls * random.uniform(0.25, 0.5))
    _fall_back(run, RunFailed(failure.code, failure.message))
    return 0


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
    if fallback is None:
        raise cause
    lifecycle.save(
        run, model_connection=fallback, model=fallback.model, fallback_connection=None, failed_calls=0
    )
    lifecycle.warn(run, "fallback_used", f"{cause.message} The fallback, {fallback.name}, took over.")
    return fallback


def _is_stuck(run: Run, history: History) -> bool:
    """Small models repeat a call whatever they are told. After two such turns, they are asked for words only."""
    turns = [
        [item.data for item in unit if item.kind == "call" and item.run_id == run.pk]
        for unit in history.units[-2:]
    ]
    return len(turns) == 2 and all(calls and all("repeats" in call for call in calls) for calls in turns)
