from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

F = TypeVar("F", bound=Callable[..., None])


@dataclass(frozen=True)
class Handler:
    run: Callable[..., None]
    # Called with the payload when the job is set aside, so that whoever waits for it is told.
    gave_up: Callable[..., None] | None
    # For work that `gave_up` has ended, so that the job itself would now do nothing. Called with the operator
    # and the payload, it starts the work afresh and says so, or refuses. With None, the job is queued again.
    start_afresh: Callable[..., str | None] | None = None


handlers: dict[str, Handler] = {}
model_kinds: set[str] = set()
# Housekeeping that each worker does about once an hour, in the operator scope.
chores: list[Callable[[], None]] = []


def job(
    kind: str,
    *,
    gave_up: Callable[..., None] | None = None,
    start_afresh: Callable[..., str | None] | None = None,
    calls_model: bool = False,
) -> Callable[[F], F]:
    """A handler takes its lease and the payload as keywords. It may be run more than once."""

    def register(function: F) -> F:
        handlers[kind] = Handler(function, gave_up, start_afresh)
        if calls_model:
            model_kinds.add(kind)
        return function

    return register


def chore(function: Callable[[], None]) -> Callable[[], None]:
    chores.append(function)
    return function
