"""Server-sent events from a plain generator, which yields text, or a `Wait` when it has no more for now.

While it waits, it holds no thread and no database connection.
"""

import asyncio
import json
import threading
from collections.abc import Awaitable, Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.db import OperationalError
from django.http import StreamingHttpResponse

from teamup.ground.db.connections import release_connection
from teamup.ground.live.listener import Wait
from teamup.ground.tenancy import current_organization, tenant_scope

Events = Generator[str | Wait, None, None]
ALIVE = ": alive\n\n"
_threads = ThreadPoolExecutor(4, "stream")


def server_sent(name: str, data: Any) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"


class EventStream(StreamingHttpResponse):
    """Our ASGI application drives it by `pour`, once its request's thread has gone. Others can iterate it."""

    def __init__(self, events: Events) -> None:
        self._events = events
        self._organization = current_organization()
        self._lock = threading.Lock()
        # The header tells nginx not to buffer.
        super().__init__(
            self._blocking(), content_type="text/event-stream", headers={"X-Accel-Buffering": "no"}
        )

    async def pour(self, write: Callable[[str], Awaitable[None]], take_turn: Callable[[], Any]) -> None:
        """`take_turn` gives the async context in which each step runs."""
        try:
            while True:
                async with take_turn():
                    text, wait = await asyncio.wrap_future(_threads.submit(self._step))
                if text:
                    await write(text)
                if wait is None:
                    return
                await wait.pass_time()
        finally:
            _threads.submit(self._end)

    def _blocking(self) -> Iterator[str]:
        try:
            while True:
                text, wait = self._step()
                if text:
                    yield text
                if wait is None:
                    return
                wait.block()
        finally:
            self._end()

    def _step(self) -> tuple[str, Wait | None]:
        """The text up to the next wait, or to the end."""
        pieces: list[str] = []
        with self._lock, tenant_scope(self._organization):
            try:
                for piece in self._events:
                    if isinstance(piece, Wait):
                        return "".join(pieces), piece
                    pieces.append(piece)
            except OperationalError:
                # The database is away. A client takes an early end as a reason to connect again.
                pass
            finally:
                release_connection()
        return "".join(pieces), None

    def _end(self) -> None:
        with self._lock:
            self._events.close()
