from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

F = TypeVar("F", bound=Callable[..., None])


@dataclass(frozen=True)
class Handler:
    run: Callable[..., None]
    # Called with the payload when the job is set aside, so that whoever waits for it is told.
    gave_up: Callable[..., None] | None


handlers: dict[str, Handler] = {}
model_kinds: set[str] = set()
# Housekeeping that each worker does about once an hour, in the operator scope.
chores: list[Callable[[], None]] = []


def job(
    kind: str, *, gave_up: Callable[..., None] | None = None, calls_model: bool = False
) -> Callable[[F], F]:
    """A handler takes its lease and the payload as keywords. It may be run more than once."""

    def register(function: F) -> F:
        handlers[kind] = Handler(function, gave_up)
        if calls_model:
            model_kinds.add(kind)
        return function

    return register


def chore(function: Callable[[], None]) -> Callable[[], None]:
    chores.append(function)
    return function
