"""Events carry news up the layers, inside the transaction. Receivers only write rows and jobs."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

E = TypeVar("E")
_receivers: dict[type, list[Callable[[Any], None]]] = defaultdict(list)


def on(event_type: type[E]) -> Callable[[Callable[[E], None]], Callable[[E], None]]:
    """For code outside TeamUp. Our own receivers are listed in each package's `wiring.py`."""

    def register(receiver: Callable[[E], None]) -> Callable[[E], None]:
        _receivers[event_type].append(receiver)
        return receiver

    return register


def listen(event_type: type[E], *receivers: Callable[[E], None]) -> None:
    """They are called in this order, after those of the packages below."""
    _receivers[event_type].extend(receivers)


def emit(event: object) -> None:
    for receiver in _receivers[type(event)]:
        receiver(event)
