"""Which jobs a worker may start now, so that neither one organization nor model calls can fill it."""

import math
from collections import Counter
from typing import NamedTuple
from uuid import UUID

from teamup.ground.jobs.registry import model_kinds

# An organization may hold this many slots of a lane for each that it leaves free.
SHARE = 7
# The part of a worker that model calls never get.
KEPT_FROM_MODELS = 1 / 16
MODEL_LANE = "model"


class Ticket(NamedTuple):
    """What a worker needs to know of a job before it opens the database."""

    job_id: UUID
    organization_id: UUID | None
    kind: str


class Slots:
    """Model calls share a lane, and every other kind of job has its own. The caller holds a lock."""

    def __init__(self, size: int) -> None:
        self.size, self.for_models = size, max(size - math.ceil(size * KEPT_FROM_MODELS), 1)
        self.taken: set[UUID] = set()
        self._held = Counter[tuple[UUID | None, str]]()
        self._model_calls = 0

    def room(self, organization_id: UUID | None, kind: str) -> int:
        lane, free = _lane(kind), self.size - len(self.taken)
        if lane == MODEL_LANE:
            free = min(free, self.for_models - self._model_calls)
        held = self._held[organization_id, lane]
        return max((SHARE * free - held) // (SHARE + 1), min(free, not held))

    def take(self, ticket: Ticket) -> bool:
        if ticket.job_id in self.taken or not self.room(ticket.organization_id, ticket.kind):
            return False
        self.taken.add(ticket.job_id)
        self._count(ticket, 1)
        return True

    def free(self, ticket: Ticket) -> None:
        self.taken.remove(ticket.job_id)
        self._count(ticket, -1)

    def _count(self, ticket: Ticket, change: int) -> None:
        self._held[ticket.organization_id, _lane(ticket.kind)] += change
        self._model_calls += change * (ticket.kind in model_kinds)


def _lane(kind: str) -> str:
    return MODEL_LANE if kind in model_kinds else kind
