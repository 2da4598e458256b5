"""A held proposal, as an inbox item."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html

from governance.actions.registry import find_action
from governance.inbox.items import next_url
from governance.inbox.kinds import inbox_kind
from governance.inbox.models import InboxItem
from governance.proposals.models import INBOX_KIND, Proposal, Status
from governance.reviews import decisions
from governance.reviews.forms import ArgumentsForm, DecisionForm
from governance.reviews.models import Review
from teamup.ground.web.forms import posted, refusals_shown_on
from teamup.ground.web.pages import OrgRequest
from teamup.memory.models import Memory
from teamup.teams.access import reviews_for


@inbox_kind(INBOX_KIND)
def proposal_detail(request: OrgRequest, item: InboxItem) -> dict[str, Any] | HttpResponse:
    proposal = Proposal.objects.select_related("work_item__team", "target__team").get(pk=item.subject_id)
    action = find_action(proposal.action)
    is_editing = request.POST.get("decision") == "edit"
    form = DecisionForm(posted(request), initial={"fingerprint": proposal.fingerprint})
    editor = ArgumentsForm(
        request.POST if is_editing else None,
        schema=action.schema if action else {},
        arguments=proposal.arguments,
    )
    if request.method == "POST":
        decisions.require_reviewer(request.actor, proposal)
    if form.is_valid() and (not is_editing or editor.is_valid()):
        with refusals_shown_on(editor if is_editing else form):
            _announce(request, _decide(request, proposal, form.cleaned_data, editor))
            return redirect(next_url(request.actor, item))
        proposal.refresh_from_db()
    return {
        "proposal": proposal,
        "form": form,
        "editor": editor,
        "is_editing": is_editing or "edit" in request.GET,
        "may_decide": proposal.status == Status.HELD and reviews_for(request.actor, proposal.team_id),
        "memories": Memory.objects.filter(pk__in=proposal.origin["memories"]).order_by("-kind"),
        "reviews": proposal.reviews.order_by("pk"),
    }


def _decide(request: OrgRequest, proposal: Proposal, asked: dict[str, Any], editor: ArgumentsForm) -> Review:
    if asked["decision"] == "reject":
        return decisions.reject(actor=request.actor, proposal=proposal, note=asked["note"])
    return decisions.approve(
        actor=request.actor,
        proposal=proposal,
        fingerprint=asked["fingerprint"],
        arguments=editor.edited_arguments() if editor.is_bound else None,
        note=asked["note"],
    )


def _announce(request: OrgRequest, review: Review) -> None:
    proposal = Proposal.objects.get(pk=review.proposal_id)
    if proposal.error:
        messages.error(request, f"Approved, but it did not take effect. {proposal.error}")
        return
    news = {"edited": "Approved with your edit."}.get(review.decision, f"{review.get_decision_display()}.")
    if proposal.status == Status.HELD:
        messages.error(request, proposal.reason)
        return
    if proposal.waits:
        news += " It waits, because an admin has stopped this work."
    elif proposal.status == Status.APPROVED and not proposal.job_id:
        news += " It runs once the proposals before it are decided."
    if review.lesson:
        news = format_html(
            '{} The team has a <a href="{}">new lesson</a>.', news, review.lesson.get_absolute_url()
        )
    messages.success(request, news)
