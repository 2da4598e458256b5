"""The bar that follows a decision: undo it, reword or decline its lesson, and send similar ones back."""

import json
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils import timezone

from governance.inbox.items import items_about
from governance.proposals.lifecycle import visible_proposals
from governance.proposals.models import MAX_NOTE_LENGTH
from governance.reviews import bulk
from governance.reviews.bulk_forms import summary_of, ticked_fingerprints
from governance.reviews.models import Review
from teamup.ground.errors import Conflict, Invalid
from teamup.ground.ids import parse_id
from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.text import shorten
from teamup.ground.web.edits import SHOWN_FIELD, EditForm, hash_of_text
from teamup.ground.web.forms import TextArea
from teamup.ground.web.pages import OrgRequest, page
from teamup.members.access import go_back, member_view
from teamup.memory.changes import update_memory
from teamup.memory.models import MAX_MEMORY_LENGTH, Memory


class WordingForm(EditForm):
    """The bar refreshes while a model words its lesson, and carries that wording itself in place of a hash."""

    text = TextArea(label="Lesson", required=False, max_length=MAX_MEMORY_LENGTH)

    def __init__(self, data: QueryDict, *, lesson: Memory) -> None:
        super().__init__(data, row=lesson)
        if SHOWN_FIELD in data:
            self._posted[SHOWN_FIELD] = json.dumps({"text": hash_of_text(str(data[SHOWN_FIELD]))})


@member_view(writes=Role.REVIEWER)
def decision_bar(request: OrgRequest, review_id: UUID) -> HttpResponse:
    reviews = Review.objects.filter(proposal__in=visible_proposals(request.actor))
    review = find(reviews, review_id)
    if request.method != "POST":
        return _show(request, review)
    if request.POST.get("do") == "undo":
        return _undo(request, review)
    unsaved_wording = ""
    try:
        news = _act_on_lesson(request, review.lesson) if review.lesson else "Its lesson no longer exists."
    except (Conflict, Invalid) as refusal:
        news = refusal.for_people
        unsaved_wording = request.POST.get("text", "")
    if request.htmx:
        return _show(request, find(reviews, review_id), news=news, unsaved_wording=unsaved_wording)
    messages.info(request, news or "Saved.")
    return go_back(request)


def _show(request: OrgRequest, review: Review, **context: Any) -> HttpResponse:
    lesson = review.lesson if review.lesson and not review.lesson.is_retired else None
    together = list(bulk.decided_with(review))
    undoable = [one.proposal for one in together if one.proposal.can_be_undone and not one.is_undone]
    similar = list(bulk.similar_to(request.actor, review.proposal)) if lesson and not lesson.rival_id else []
    claimed = bulk.colleagues_on(request.actor, [one.pk for one in similar])
    is_fresh = review.created_at > timezone.now() - timedelta(minutes=1)
    return page(
        request,
        "reviews/bar.html",
        review=review,
        proposal=review.proposal,
        bulk_size=len(together),
        undoable=undoable,
        lesson=lesson,
        is_being_worded=lesson and is_fresh and not (review.note or lesson.example or review.is_repeat),
        similar=[one for one in similar if str(one.pk) not in claimed],
        claimed_count=len(claimed),
        **context,
    )


def _undo(request: OrgRequest, review: Review) -> HttpResponse:
    """Goes on to the first item that is held again."""
    approvals = bulk.decided_with(review) if "alone" not in request.POST else [review]
    outcomes = bulk.undo_many(actor=request.actor, approvals=approvals)
    undone = [key for key, refusal in outcomes.items() if refusal is None]
    if not undone:
        refusal = next(filter(None, outcomes.values()))
        if request.htmx and isinstance(refusal, Conflict):
            return _show(request, review, news=refusal.for_people)
        raise refusal
    if len(outcomes) > 1:
        tell = messages.error if any(outcomes.values()) else messages.success
        tell(request, summary_of("Took back", outcomes))
    url = items_about(undone)[undone[0]].get_absolute_url()
    return HttpResponse(headers={"HX-Redirect": url}) if request.htmx else redirect(url)


def _act_on_lesson(request: OrgRequest, lesson: Memory) -> str:
    """Returns what to tell the person."""
    asked = request.POST.get("do", "")
    if asked == "decline":
        update_memory(actor=request.actor, memory=lesson, is_retired=True)
        return "The lesson is declined."
    if asked.startswith("scope "):
        # A wording that was typed and not yet saved goes with it.
        update_memory(
            actor=request.actor, memory=_reword(request, lesson), scope=asked.removeprefix("scope ")
        )
        return ""
    if asked in ("reword", "fix"):
        lesson = _reword(request, lesson)
    return _send_back_ticked(request, lesson) if asked == "fix" else ""


def _reword(request: OrgRequest, lesson: Memory) -> Memory:
    form = WordingForm(request.POST, lesson=lesson)
    if not form.is_valid():
        if form.clashes:
            raise Conflict(f"It was reworded meanwhile, to “{lesson.text}”. Save again to replace that.")
        raise Invalid(" ".join(map(str, form.errors["text"])))
    # Sending similar ones back, or choosing a scope, needs no wording of its own.
    if not form.changes or (request.POST.get("do") != "reword" and not form.changes["text"]):
        return lesson
    with form.saving():
        return update_memory(actor=request.actor, memory=lesson, **form.changes)


def _send_back_ticked(request: OrgRequest, lesson: Memory) -> str:
    ticked = ticked_fingerprints(request.POST)
    # The bar did not list what a colleague had claimed, so these were claimed since.
    claimed = bulk.colleagues_on(request.actor, filter(None, map(parse_id, ticked)))
    free = {key: fingerprint for key, fingerprint in ticked.items() if key not in claimed}
    outcomes: dict[str, Any] = {key: Conflict(f"{name} is on it.") for key, name in claimed.items()}
    if free or not claimed:
        outcomes |= bulk.decide_many(
            actor=request.actor,
            decision="send_back",
            fingerprints=free,
            note=shorten(lesson.text, MAX_NOTE_LENGTH),
            lesson=lesson,
        )
    return summary_of("Sent back", outcomes)
