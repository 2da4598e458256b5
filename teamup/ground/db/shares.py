"""Keeps one organization's jobs to a part of the connection pool, so that the rest never wait behind them."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.conf import settings

_share: ContextVar[threading.Semaphore | None] = ContextVar("connection_share", default=None)
_shares: dict[Hashable, threading.Semaphore] = {}


@contextmanager
def sharing_as(key: Hashable) -> Iterator[None]:
    token = _share.set(
        _shares.setdefault(key, threading.Semaphore(max(settings.TEAMUP_DATABASE_CONNECTIONS // 3, 1)))
    )
    try:
        yield
    finally:
        _share.reset(token)


def take_share() -> threading.Semaphore | None:
    """Waits for the caller's turn. It is released when the connection is given back."""
    if share := _share.get():
        share.acquire()
    return share
