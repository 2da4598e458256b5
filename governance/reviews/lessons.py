"""A correction becomes a lesson in the team's memory, or strengthens the one that is there."""

import re
from dataclasses import dataclass
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q

from governance.inbox.items import close_item, not_waiting, open_item
from governance.proposals.models import CORRECTED, Decision
from governance.reviews import edits
from governance.reviews.likeness import Gist
from governance.reviews.models import LessonScope, Review
from teamup.ground.actors import Actor
from teamup.ground.errors import Invalid
from teamup.ground.events import emit, on
from teamup.ground.journal.format import digest
from teamup.ground.rows import apply, locked
from teamup.ground.text import one_line, shorten
from teamup.memory import changes as memories
from teamup.memory.changes import MemoryGone
from teamup.memory.models import Memory
from teamup.memory.recall import recall

CONFLICT_KIND = "lesson_conflict"
MAX_CONTEXT_LENGTH = 1500
COMPARED_LESSONS = 8
_ONLY_SAYS_TYPO = re.compile(
    r"((just|fix|fixed|a|an|the|small|minor|one|some) )*(typos?|spelling|whitespace)( (fix|fixed|only|mistake))?\W*",
    re.IGNORECASE,
)
_ONLY_AGREES = re.compile(
    r"((lgtm|ok|okay|yes|fine|good|great|perfect|nice|approved|looks (good|fine)( to me)?|thanks?( you)?)\b|\W)+",
    re.IGNORECASE,
)
_WHAT_HAPPENED = {
    Decision.APPROVED: "was approved, with this note",
    Decision.UPHELD: "was found fine, with this note",
    Decision.REJECTED: "was rejected",
    Decision.SENT_BACK: "was sent back",
    Decision.FAULTED: "was found wrong",
}


@dataclass(frozen=True)
class LessonDrafted:
    """Its text is only the plain difference, which a model can word better."""

    review: Review


def learn_from(actor: Actor, review: Review, scope: str = "") -> None:
    proposal = review.proposal
    note = review.note.strip()
    if _ONLY_SAYS_TYPO.fullmatch(note) or _ONLY_AGREES.fullmatch(note):
        note = ""
    before = proposal.original_arguments or {} if review.decision == Decision.EDITED else proposal.arguments
    is_edit = review.decision == Decision.EDITED and not edits.is_typo_fix(before, proposal.arguments)
    is_wanted = scope != LessonScope.NONE if scope else review.decision in CORRECTED
    if not is_wanted or not (note or is_edit):
        return
    card = proposal.work_item
    about = f"A proposal to {proposal.verb}" + (f" for “{one_line(card.title, 120)}”" if card else "")
    happened = (
        _WHAT_HAPPENED.get(Decision(review.decision))
        or f"was edited. {edits.plain_difference(before, proposal.arguments)}"
    )
    example = f"{about} {happened}" + "." * (happened[-1] != ".")
    # The example quotes the agent, and so perhaps what was planted in the text that it read.
    is_suspect = proposal.origin["read_outside_text"]
    context = shorten(f"{card.title}\n{card.description}" if card else proposal.gist, MAX_CONTEXT_LENGTH)
    removed, added = map(sorted, edits.changed_words(before, proposal.arguments)) if is_edit else ([], [])
    edit_hash, reverse_hash = (
        digest([proposal.action, *pair]) if removed or added else ""
        for pair in ((removed, added), (added, removed))
    )

    # Under the team's lock, so that two reviewers who say the same make one lesson.
    locked(proposal.team)
    same, rival = _kin(proposal.team_id, note, edit_hash, reverse_hash)
    if same:
        lesson = memories.strengthen(actor=actor, memory=same, also_for=card.title if card else "")
    else:
        lesson = memories.add_memory(
            actor=actor,
            team=proposal.team,
            kind=Memory.Kind.LESSON,
            text=note or example,
            provenance={
                "example": example if note and not is_suspect else "",
                "has_outside_text": is_suspect and not note,
                "context": context,
                "first_note": note,
                "edit_hash": edit_hash,
                "rival": rival,
            },
        )
    apply(review, {"lesson": lesson, "is_repeat": same is not None, "taught": None if same else lesson.pk})
    if rival and not same:
        reason = "The newer one is kept out of prompts until a person chooses."
        open_item(
            CONFLICT_KIND,
            lesson.pk,
            title="Two lessons may disagree",
            summary=rival.text,
            reason=reason,
            team=proposal.team,
        )
    if not (same or note):
        emit(LessonDrafted(review))


def unlearn(actor: Actor, review: Review) -> None:
    lesson = review.lesson
    if lesson is None:
        return
    apply(review, {"lesson": None})
    # In a bulk decision, or with "send back with it", a review uses a lesson without strengthening it.
    others = lesson.reviews.count()
    if lesson.strength > max(others, 1):
        Memory.objects.filter(pk=lesson.pk).update(strength=F("strength") - 1)
    # Whoever pinned or shared it has made it their own.
    elif not (others or lesson.strength > 1 or lesson.is_pinned or lesson.is_shared):
        memories.delete_memory(actor=actor, memory=lesson)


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


@on(MemoryGone)
def close_conflicts(event: MemoryGone) -> None:
    for key in (event.memory.pk, *event.released):
        close_item(CONFLICT_KIND, key, outcome="one_was_retired", by=event.actor.name)


def _kin(team_id: UUID, note: str, edit_hash: str, reverse_hash: str) -> tuple[Memory | None, Memory | None]:
    """The lesson that this correction repeats, and one that it may contradict."""
    near = [one.pk for one in recall(team_id, note, limit=COMPARED_LESSONS, semantic=False)] if note else []
    wanted = (
        Q(pk__in=near) | Q(rival__isnull=False) | Q(edit_hash__in=filter(None, (edit_hash, reverse_hash)))
    )
    lessons = Memory.objects.filter(team=team_id, kind=Memory.Kind.LESSON, is_retired=False)
    same = rival = None
    gist = Gist.of(note)
    for lesson in lessons.filter(wanted | Q(first_note=note) if note else wanted).order_by("pk"):
        said = [Gist.of(text) for text in {lesson.text, lesson.first_note} if note and text]
        if any(map(gist.repeats, said)) or (not note and lesson.edit_hash == edit_hash != ""):
            same = same or lesson
        elif lesson.rival_id is None and (
            any(map(gist.may_contradict, said)) or lesson.edit_hash == reverse_hash != ""
        ):
            rival = rival or lesson
    return same, rival
