"""What reviews bring to the inbox: a held proposal, and a spot check."""

from typing import Any
from uuid import UUID

from django import forms
from django.db.models import QuerySet

from governance.actions.registry import find_action
from governance.gate.verdicts import rules_over
from governance.inbox.kinds import Next, Shown
from governance.inbox.models import InboxItem
from governance.proposals.models import MAX_NOTE_LENGTH, Proposal, Status
from governance.proposals.repeats import earlier_effect
from governance.reviews import decisions
from governance.reviews.approvers import approvals_needed
from governance.reviews.forms import ArgumentsForm, DecisionForm
from governance.reviews.models import LessonScope, Review
from governance.reviews.precedent import precedent
from teamup.ground.db.prepared import prepared
from teamup.ground.errors import Conflict, Forbidden, Missing
from teamup.ground.web.forms import TextArea, posted, refusals_shown_on
from teamup.ground.web.links import org_url
from teamup.ground.web.pages import OrgRequest
from teamup.memory.models import Memory
from teamup.teams.access import reviews_for
from teamup.teams.hidden_seats import HiddenSeats


class SampleForm(forms.Form):
    note = TextArea(rows=1, required=False, max_length=MAX_NOTE_LENGTH, placeholder="Note: what was wrong?")
    note.widget.attrs["data-key"] = "n"


@prepared
def _proposal(proposal_id: UUID) -> QuerySet[Proposal]:
    return Proposal.objects.select_related("seat", "work_item__team", "target__team").filter(pk=proposal_id)


@prepared
def _reviews_of(proposal_id: UUID) -> QuerySet[Review]:
    return Review.objects.filter(proposal=proposal_id).order_by("pk")


def proposal_detail(request: OrgRequest, item: InboxItem) -> Shown:
    proposal = _proposal.first(item.subject_id)
    if proposal is None:
        raise Missing
    action = find_action(proposal.action)
    reviews = _reviews_of.all(proposal.pk)
    for review in reviews:
        review.proposal = proposal
    is_editing = request.POST.get("decision") == "edit"
    form = DecisionForm(posted(request), initial={"note": _note_taken_back(request, reviews)})
    editor = ArgumentsForm(
        request.POST if is_editing else None,
        schema=action.schema if action else {},
        proposal=proposal,
    )
    if proposal.action == "delegate" and HiddenSeats(request.actor).hides_slug(proposal.arguments["agent"]):
        # An argument that has no field keeps its value.
        del editor.fields["agent"]
    if request.method == "POST":
        decisions.require_reviewer(request.actor, proposal)
    if form.is_valid() and (not is_editing or editor.is_valid()):
        with refusals_shown_on(editor if is_editing else form):
            try:
                return Next(org_url("decision_bar", _decide(request, proposal, form.cleaned_data, editor).pk))
            except Forbidden as objection:
                raise Conflict(objection.message) from None
        proposal.refresh_from_db()
    has_approved = any(one["user"] == request.actor.label for one in proposal.approvals)
    return {
        "proposal": proposal,
        "form": form,
        "editor": editor,
        "is_editing": is_editing or "edit" in request.GET,
        "may_decide": proposal.status == Status.HELD and reviews_for(request.actor, proposal.team_id),
        "has_approved": has_approved,
        "memories": Memory.objects.filter(pk__in=proposal.origin.memories).order_by("-kind"),
        "reviews": reviews,
        "last_review": reviews[-1] if reviews else None,
        "needed": approvals_needed(proposal) if proposal.status == Status.HELD else None,
        "names_lapsed_rule": _names_lapsed_rule(proposal),
        "earlier_effect": earlier_effect(proposal),
        "precedent": precedent(proposal) if proposal.status == Status.HELD else [],
    }


def _names_lapsed_rule(proposal: Proposal) -> bool:
    """Whether it is held for a rule that is no longer in force. Its reason is all that it keeps of the rule."""
    if proposal.status != Status.HELD or proposal.seat is None or "The rule “" not in proposal.reason:
        return False
    return not any(f"“{rule.name}”" in proposal.reason for rule in rules_over(proposal.seat))


def _note_taken_back(request: OrgRequest, reviews: list[Review]) -> str:
    """After an undo, the reviewer's note is in the field again."""
    is_own_undone = reviews and reviews[-1].is_undone and reviews[-1].reviewer_id == request.user.pk
    return reviews[-1].note if is_own_undone else ""


def _decide(request: OrgRequest, proposal: Proposal, asked: dict[str, Any], editor: ArgumentsForm) -> Review:
    common = {
        "actor": request.actor,
        "proposal": proposal,
        "fingerprint": asked["fingerprint"],
        "note": asked["note"],
        # The field asks what should change next time, so its note teaches even with a plain approval.
        "lesson_scope": LessonScope.SIMILAR,
    }
    if asked["decision"] in ("reject", "send_back"):
        return (decisions.reject if asked["decision"] == "reject" else decisions.send_back)(**common)
    return decisions.approve(**common, arguments=editor.edited_arguments() if editor.is_bound else None)


def sample_detail(request: OrgRequest, item: InboxItem) -> Shown:
    proposal, form = Proposal.objects.get(pk=item.subject_id), SampleForm(posted(request))
    if form.is_valid():
        with refusals_shown_on(form):
            review = decisions.judge_sample(
                actor=request.actor,
                proposal=proposal,
                is_fine="fine" in request.POST,
                lesson_scope=LessonScope.SIMILAR,
                **form.cleaned_data,
            )
            return Next(org_url("decision_bar", review.pk))
    return {
        "proposal": proposal,
        "form": form,
        "may_decide": item.is_open and reviews_for(request.actor, proposal.team_id),
    }
