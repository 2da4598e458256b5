"""The bar that follows a decision, and the page for deciding similar proposals together."""

from datetime import timedelta
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from governance.inbox.items import items_about
from governance.inbox.models import InboxItem
from governance.proposals.lifecycle import visible_proposals
from governance.proposals.models import INBOX_KIND, MAX_NOTE_LENGTH, Proposal, Status
from governance.reviews import bulk, decisions
from governance.reviews.models import Review
from teamup.ground.errors import Conflict, Invalid, Refused
from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.text import shorten
from teamup.ground.web.forms import TextArea, posted, refusals_shown_on
from teamup.ground.web.links import org_url
from teamup.ground.web.pages import OrgRequest, page
from teamup.members.access import go_back, member_view
from teamup.memory.changes import update_memory


@member_view(writes=Role.REVIEWER)
def decision_bar(request: OrgRequest, review_id: UUID) -> HttpResponse:
    reviews = Review.objects.filter(proposal__in=visible_proposals(request.actor))
    review, news = find(reviews, review_id), ""
    if request.method == "POST":
        try:
            news = _act(request, review)
        except (Conflict, Invalid) as refusal:
            news = refusal.message
        review = find(reviews, review_id)
        if not (request.htmx or review.is_undone):
            messages.info(request, news or "Saved.")
            return go_back(request)
        if review.is_undone:
            item = items_about([review.proposal_id])[str(review.proposal_id)]
            return (
                HttpResponse(headers={"HX-Redirect": item.get_absolute_url()})
                if request.htmx
                else redirect(item)
            )
    lesson = review.lesson if review.lesson and not review.lesson.is_retired else None
    return page(
        request,
        "reviews/bar.html",
        review=review,
        proposal=review.proposal,
        lesson=lesson,
        news=news,
        is_fresh=review.created_at > timezone.now() - timedelta(minutes=1),
        similar=bulk.similar_to(request.actor, review.proposal) if lesson and not lesson.rival_id else [],
    )


def _act(request: OrgRequest, review: Review) -> str:
    actor, lesson, asked = request.actor, review.lesson, request.POST.get("do")
    # A browser sends line breaks as CRLF, which must not count as a rewording.
    text, shown = (request.POST.get(name, "").replace("\r\n", "\n").strip() for name in ("text", "shown"))
    if asked == "undo":
        decisions.undo(actor=actor, proposal=review.proposal)
    elif asked == "reword" and lesson:
        update_memory(actor=actor, memory=lesson, text=text)
    elif asked == "decline" and lesson:
        update_memory(actor=actor, memory=lesson, is_retired=True)
        return "The lesson is declined."
    elif asked == "fix" and lesson:
        # The model may have worded it anew since the bar showed it.
        if text not in ("", shown, lesson.text):
            lesson = update_memory(actor=actor, memory=lesson, text=text)
        note = shorten(text or lesson.text, MAX_NOTE_LENGTH)
        outcomes = bulk.decide_many(
            actor=actor, decision="send_back", fingerprints=_ticked(request), note=note, lesson=lesson
        )
        return _summary("Sent back", outcomes)
    return ""


class BulkForm(forms.Form):
    decision = forms.ChoiceField(choices=[(name, name) for name in bulk.DECISIONS])
    note = TextArea(
        rows=1, required=False, max_length=MAX_NOTE_LENGTH, placeholder="One note for all that are ticked"
    )
    note.widget.attrs["data-key"] = "n"


@member_view(Role.REVIEWER)
def similar(request: OrgRequest, proposal_id: UUID) -> HttpResponse:
    first, form = (
        find(visible_proposals(request.actor), proposal_id),
        BulkForm(posted(request), initial={"note": request.GET.get("note")}),
    )
    if form.is_valid():
        with refusals_shown_on(form):
            outcomes = bulk.decide_many(
                actor=request.actor, fingerprints=_ticked(request), **form.cleaned_data
            )
            verb = {"approve": "Approved", "reject": "Rejected", "send_back": "Sent back"}[
                form.cleaned_data["decision"]
            ]
            summary = _summary(verb, outcomes)
            decided = [key for key, refusal in outcomes.items() if not refusal]
            if waiting := Proposal.objects.filter(pk__in=decided, status=Status.HELD).count():
                summary += f" Still held, for another approval: {waiting}."
            (messages.error if any(outcomes.values()) else messages.success)(request, summary)
            return redirect(org_url("inbox"))
    proposals = [one for one in bulk.similar_to(request.actor, first) if one.status == Status.HELD]
    ticked = _ticked(request) if form.is_bound else {str(one.pk): one.fingerprint for one in proposals}
    return page(
        request,
        "reviews/similar.html",
        first=first,
        rows=[(one, str(one.pk) in ticked) for one in proposals],
        form=form,
    )


@member_view()
def proposal(request: OrgRequest, proposal_id: UUID) -> HttpResponse:
    """Its place in the inbox, or else a page of its own."""
    found = find(visible_proposals(request.actor), proposal_id)
    item = InboxItem.objects.filter(kind=INBOX_KIND, subject_id=found.pk).order_by("pk").last()
    return redirect(item) if item else page(request, "reviews/proposal.html", proposal=found)


def _ticked(request: OrgRequest) -> dict[str, str]:
    return {
        key: fingerprint
        for key, _, fingerprint in (one.partition(" ") for one in request.POST.getlist("proposal"))
    }


def _summary(verb: str, outcomes: dict[str, Refused | None]) -> str:
    refusals = [refusal for refusal in outcomes.values() if refusal]
    done = f"{verb} {len(outcomes) - len(refusals)}."
    return f"{done} Left {len(refusals)} alone: {refusals[0].message}" if refusals else done
