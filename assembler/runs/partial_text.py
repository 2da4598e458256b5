"""A reply's text while it is still being written. It is shown live and never saved.

It stays in this process's memory, or with Redis, where the web processes can read it.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.conf import settings

from assembler.providers.exchange import OnText
from assembler.runs.models import Run

_in_memory: dict[str, list[str]] = {}


@dataclass(frozen=True)
class Partial:
    # Differs for each try at a reply, so that a reader knows when the text starts over.
    attempt: str
    text: str


@cache
def _redis() -> Any:
    import redis

    return redis.Redis.from_url(
        settings.REDIS_URL, socket_timeout=1, socket_connect_timeout=1, decode_responses=True
    )


def _key(run: Run) -> str:
    # With the step in it, text that has since been saved is never shown twice.
    return f"teamup:partial:{run.pk}:{run.steps}"


@contextmanager
def writer(run: Run) -> Iterator[OnText]:
    key, pieces = _key(run), [f"{secrets.token_hex(4)}\n"]
    is_carried = True

    def write(piece: str) -> None:
        nonlocal is_carried
        pieces.append(piece)
        if not settings.REDIS_URL:
            _in_memory[key] = pieces
        elif is_carried:
            try:
                if len(pieces) == 2:
                    _redis().set(key, "".join(pieces), ex=settings.TEAMUP_MODEL_DEADLINE_SECONDS)
                else:
                    _redis().pipeline().append(key, piece).expire(
                        key, settings.TEAMUP_MODEL_DEADLINE_SECONDS
                    ).execute()
            except Exception:
                # Live text is a courtesy. With Redis down, the reply simply arrives whole.
                is_carried = False

    try:
        yield write
    finally:
        _in_memory.pop(key, None)
        if settings.REDIS_URL and is_carried and len(pieces) > 1:
            with suppress(Exception):
                _redis().delete(key)


def read(run: Run) -> Partial | None:
    stored = "".join(_in_memory.get(_key(run), ()))
    if settings.REDIS_URL:
        with suppress(Exception):
            stored = _redis().get(_key(run)) or ""
    attempt, _, text = stored.partition("\n")
    return Partial(attempt, text.strip()) if text.strip() else None
