"""Two lessons that may disagree wait for a person, who keeps one or both."""

from django.db import transaction

from governance.inbox.items import close_item, not_waiting, open_item
from teamup.ground.actors import Actor
from teamup.ground.errors import Invalid
from teamup.ground.rows import locked
from teamup.memory import changes as memories
from teamup.memory.changes import MemoryGone
from teamup.memory.models import Memory

CONFLICT_KIND = "lesson_conflict"


def open_conflict(lesson: Memory, rival: Memory) -> None:
    open_item(
        CONFLICT_KIND,
        lesson.pk,
        title="Two lessons may disagree",
        summary=rival.text,
        reason="The newer one is kept out of prompts until a person chooses.",
        team=lesson.team,
    )


@transaction.atomic
def settle_conflict(*, actor: Actor, lesson: Memory, keep: str) -> None:
    """`lesson` is the newer one. The one that is not kept is retired."""
    if keep not in ("older", "newer", "both"):
        raise Invalid.field("keep", "Use older, newer or both.")
    locked(lesson.team)
    lesson = locked(lesson)
    if (older := lesson.rival) is None:
        raise not_waiting(CONFLICT_KIND, lesson.pk, otherwise="This lesson is in no conflict.")
    close_item(CONFLICT_KIND, lesson.pk, outcome=f"kept_{keep}", by=actor.name)
    memories.update_memory(actor=actor, memory=lesson, is_retired=keep == "older", rival=None)
    if keep == "newer":
        memories.update_memory(actor=actor, memory=older, is_retired=True)


def close_conflicts(event: MemoryGone) -> None:
    for key in (event.memory.pk, *event.released):
        close_item(CONFLICT_KIND, key, outcome="one_was_retired", by=event.actor.name)
