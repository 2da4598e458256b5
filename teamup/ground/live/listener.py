"""One stream's changes, and the waits that it yields to whoever drives it."""

import asyncio
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from teamup.ground.db.connections import release_connection
from teamup.ground.live.changes import Change, Interest, anything_in

MAX_UNREAD = 200


class Listener:
    def __init__(self, interests: Sequence[Interest]) -> None:
        self._interests = interests
        self._unread: list[Change] = []
        self._wake: Callable[[], object] = lambda: None
        self._lock = threading.Lock()

    def offer(self, change: Change) -> None:
        """From any thread."""
        if not any(interest.is_touched_by(change) for interest in self._interests):
            return
        with self._lock:
            if not self._unread:
                self._wake()
            self._unread.append(change)
            if len(self._unread) > MAX_UNREAD:
                self._unread = [anything_in(change.organization_id)]

    def take(self) -> list[Change]:
        with self._lock:
            changes = self._unread
            self._unread = []
        return changes

    def wake_by(self, wake: Callable[[], object]) -> None:
        """It is called as soon as there is something to take."""
        with self._lock:
            self._wake = wake
            if self._unread:
                wake()


@dataclass(frozen=True)
class Wait:
    """Until the listener has a change, but within these bounds. The lower one lets a burst become one piece of news."""

    listener: Listener
    at_most: float
    at_least: float = 0

    def block(self) -> None:
        """It holds its thread, but no database connection."""
        release_connection()
        time.sleep(self.at_least)
        has_news = threading.Event()
        self.listener.wake_by(has_news.set)
        has_news.wait(self.at_most - self.at_least)

    async def pass_time(self) -> None:
        await asyncio.sleep(self.at_least)
        has_news = asyncio.Event()
        self.listener.wake_by(partial(asyncio.get_running_loop().call_soon_threadsafe, has_news.set))
        with suppress(TimeoutError):
            async with asyncio.timeout(self.at_most - self.at_least):
                await has_news.wait()
