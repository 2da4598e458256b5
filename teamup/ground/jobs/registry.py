"""The kinds of job, and the hourly chores. Each package's wiring lists its own."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Handler:
    run: Callable[..., None]
    # Without this, the worker runs it in one transaction, which confirms its lease and ends its job.
    # A handler that calls out, or that works in batches, opens each of its own with `lease.transaction()`.
    opens_transactions: bool = False
    # Called with the payload when the job is set aside, so that whoever waits for it is told.
    gave_up: Callable[..., None] | None = None
    # For work that `gave_up` has ended, so that the job itself would now do nothing. Called with the operator
    # and the payload, it starts the work afresh and says so, or refuses. With None, the job is queued again.
    start_afresh: Callable[..., str | None] | None = None


handlers: dict[str, Handler] = {}
model_kinds: set[str] = set()
# Housekeeping that each worker does about once an hour, in the operator scope.
chores: list[Callable[[], None]] = []
# Each gives a new job to unfinished work that has none. They run once in a lease's time, in the operator scope.
lost_work_finders: list[Callable[[], None]] = []


def register_job(
    kind: str,
    run: Callable[..., None],
    *,
    opens_transactions: bool = False,
    calls_model: bool = False,
    gave_up: Callable[..., None] | None = None,
    start_afresh: Callable[..., str | None] | None = None,
) -> None:
    """`run` takes its lease, and the payload as keywords. The kind is stored in jobs, so it never changes."""
    handlers[kind] = Handler(run, opens_transactions or calls_model, gave_up, start_afresh)
    if calls_model:
        model_kinds.add(kind)


def register_chores(*functions: Callable[[], None]) -> None:
    chores.extend(functions)
