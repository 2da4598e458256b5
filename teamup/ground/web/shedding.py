"""Lets refreshes of live pages go behind decisions, and turns them away when too many wait.

It all happens on the event loop, before a request has a thread or a database connection.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from weakref import WeakValueDictionary

# More would only share the one interpreter. The second is for when an organization's page is slow.
REFRESHES_AT_ONCE = 2
# A change that has taken this long is waiting for something else, such as a model.
BRIEF_CHANGE_SECONDS = 0.5
# So that pages still move while changes never stop.
MOST_GIVEN_WAY_SECONDS = 0.25


class Shed(Exception):
    pass


class RefreshLane:
    def __init__(self) -> None:
        self._places = asyncio.Semaphore(REFRESHES_AT_ONCE)
        # Each organization has one at a time, so they take turns however many tabs each has.
        self._lines: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._changes_started_at: list[float] = []

    @contextmanager
    def change_under_way(self) -> Iterator[None]:
        started_at = time.monotonic()
        self._changes_started_at.append(started_at)
        try:
            yield
        finally:
            self._changes_started_at.remove(started_at)

    @asynccontextmanager
    async def turn(self, organization: str, patience: float | None = None) -> AsyncIterator[None]:
        line = self._lines.setdefault(organization, asyncio.Lock())
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout(patience):
                    await held.enter_async_context(line)
                    await held.enter_async_context(self._places)
            except TimeoutError:
                raise Shed from None
            await self._give_way()
            yield

    async def _give_way(self) -> None:
        latest = time.monotonic() + MOST_GIVEN_WAY_SECONDS
        while self._changes_started_at:
            if time.monotonic() > min(latest, self._changes_started_at[-1] + BRIEF_CHANGE_SECONDS):
                return
            await asyncio.sleep(0.005)
