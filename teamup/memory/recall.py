"""Finds a team's most relevant memories, from a bounded per-team cache keyed by a revision."""

import threading
from dataclasses import dataclass, field
from functools import lru_cache
from uuid import UUID

from teamup.memory.models import Memory
from teamup.memory.ranking import Index
from teamup.teams.models import Team

CACHED_TEAMS = 64
MAX_QUERY_LENGTH = 10_000


@dataclass
class _Cached:
    index: Index = field(default_factory=Index)
    revision: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


@lru_cache(maxsize=CACHED_TEAMS)
def _cache_of(team_id: UUID) -> _Cached:
    return _Cached()


def recall(team_id: UUID, query: str, *, limit: int) -> list[Memory]:
    """Best first, each with its score. One that shares no term with the query is left out."""
    revision = Team.objects.values_list("memory_revision", flat=True).get(pk=team_id)
    cached = _cache_of(team_id)
    with cached.lock:
        if cached.revision != revision:
            _catch_up(cached, team_id, revision)
        ranked = cached.index.best(query[:MAX_QUERY_LENGTH], limit)
    rows = Memory.objects.filter(team=team_id, is_retired=False).in_bulk([key for key, _ in ranked])
    for key, score in ranked:
        if key in rows:
            rows[key].score = round(score, 3)
    return [rows[key] for key, _ in ranked if key in rows]


def _catch_up(cached: _Cached, team_id: UUID, revision: int) -> None:
    memories = Memory.objects.filter(team=team_id)
    columns = ("pk", "is_retired", "text", "context")
    for key, is_retired, text, context in memories.filter(revision__gt=cached.revision).values_list(*columns):
        if is_retired:
            cached.index.discard(key)
        else:
            cached.index.put(key, f"{text}\n{context}")
    # A deleted memory leaves no row to read, but it does leave the count short.
    if cached.revision and len(cached.index) != memories.filter(is_retired=False).count():
        cached.index, cached.revision = Index(), 0
        _catch_up(cached, team_id, revision)
    cached.revision = revision
