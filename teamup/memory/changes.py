import time
from typing import TypedDict, Unpack
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from teamup.ground.actors import Actor
from teamup.ground.errors import Forbidden
from teamup.ground.journal.writer import record
from teamup.ground.rows import apply, find, lock, locked, save_valid
from teamup.memory.models import Memory
from teamup.teams.access import of_visible_teams, require_works_on, reviews_for
from teamup.teams.models import Team


class MemoryFields(TypedDict, total=False):
    text: str
    kind: str
    is_retired: bool


def visible_memories(actor: Actor) -> QuerySet[Memory]:
    return of_visible_teams(actor, Memory.objects.all())


def may_change(actor: Actor, team_id: UUID, kind: str) -> bool:
    """Lessons are reviewers' words, so only reviewers write them."""
    return actor.is_admin or (reviews_for(actor, team_id) if kind == Memory.Kind.LESSON else actor.is_member)


@transaction.atomic
def add_memory(
    *, actor: Actor, team: Team, example: str = "", context: str = "", **fields: Unpack[MemoryFields]
) -> Memory:
    memory = Memory(team=team, example=example, context=context, author_name=actor.name, **fields)
    _require_may_change(actor, team.pk, memory.kind)
    memory.revision = _next_revision(team.pk)
    save_valid(memory)
    record(actor, "memory.added", memory, kind=memory.kind, text=memory.text)
    return memory


@transaction.atomic
def update_memory(*, actor: Actor, memory: Memory, **changes: Unpack[MemoryFields]) -> Memory:
    for kind in {memory.kind, changes.get("kind", memory.kind)}:
        _require_may_change(actor, memory.team_id, kind)
    revision = _next_revision(memory.team_id)
    memory = locked(memory)
    # Whoever rewords a lesson may be taking something out, and the old example would put it back.
    stale = {"example": ""} if changes.get("text", memory.text) != memory.text else {}
    apply(memory, {**changes, **stale, "revision": revision})
    record(actor, "memory.changed", memory, changes=dict(changes))
    return memory


@transaction.atomic
def delete_memory(*, actor: Actor, memory: Memory) -> None:
    _require_may_change(actor, memory.team_id, memory.kind)
    _next_revision(memory.team_id)
    record(actor, "memory.deleted", memory)
    memory.delete()


def _require_may_change(actor: Actor, team_id: UUID, kind: str) -> None:
    require_works_on(actor, team_id)
    if not may_change(actor, team_id, kind):
        raise Forbidden("Only this team's reviewers and the admins change its lessons.")


def _next_revision(team_id: UUID) -> int:
    team = find(lock(Team.objects.all()), team_id)
    # From the clock, so that a number that a cache saw and a rollback undid is never used again.
    revision = max(team.memory_revision + 1, time.time_ns() // 1000)
    Team.objects.filter(pk=team_id).update(memory_revision=revision)
    return revision
