"""How much more a run may do. Waiting for people or for other runs is not working time."""

from django.conf import settings

from assembler.runs.errors import RunFailed
from assembler.runs.models import Run


def tokens_left(run: Run) -> int:
    return run.limits.tokens - run.total_tokens - run.estimated_tokens


def seconds_for_next_call(run: Run) -> float:
    return min(run.limits.seconds - run.latency_ms / 1000, settings.TEAMUP_MODEL_DEADLINE_SECONDS)


def check(run: Run) -> None:
    limits = run.limits
    if run.steps >= limits.steps:
        raise RunFailed("step_limit", f"The agent used all of its {run.steps} steps without finishing.")
    if tokens_left(run) <= 0:
        raise RunFailed(
            "token_limit", f"The agent used all of its {limits.tokens:,} tokens without finishing."
        )
    if seconds_for_next_call(run) <= 0:
        raise RunFailed(
            "time_limit", f"The agent worked for all of its {limits.seconds:,} seconds without finishing."
        )
