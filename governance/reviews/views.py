"""The page for deciding similar proposals together, and a proposal's own."""

from urllib.parse import urlencode
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from governance.inbox.models import InboxItem
from governance.proposals.lifecycle import visible_proposals
from governance.proposals.models import INBOX_KIND, Status
from governance.proposals.repeats import earlier_effect
from governance.reviews import bulk
from governance.reviews.bulk_forms import BulkForm, summary_of, ticked_fingerprints
from governance.reviews.models import LessonScope, Review
from teamup.ground.ids import new_id
from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.web.forms import posted, refusals_shown_on
from teamup.ground.web.links import org_url
from teamup.ground.web.pages import OrgRequest, page
from teamup.members.access import member_view

_DONE = {"approve": "Approved", "reject": "Rejected", "send_back": "Sent back"}


@member_view(Role.REVIEWER)
def similar(request: OrgRequest, proposal_id: UUID) -> HttpResponse:
    first = find(visible_proposals(request.actor), proposal_id)
    form = BulkForm(posted(request), initial={"note": request.GET.get("note")})
    if form.is_valid():
        with refusals_shown_on(form):
            return _decide_ticked(request, form)
    proposals = list(bulk.similar_to(request.actor, first))
    claimed = bulk.colleagues_on(request.actor, [one.pk for one in proposals])
    ticked = ticked_fingerprints(request.POST)
    rows = []
    for one in proposals:
        claimant = claimed.get(str(one.pk))
        repeated = earlier_effect(one)
        is_ticked = str(one.pk) in ticked if form.is_bound else not (claimant or repeated)
        rows.append({"proposal": one, "is_ticked": is_ticked, "claimant": claimant, "repeated": repeated})
    return page(request, "reviews/similar.html", first=first, rows=rows, form=form)


def _decide_ticked(request: OrgRequest, form: BulkForm) -> HttpResponse:
    bulk_id = new_id()
    outcomes = bulk.decide_many(
        actor=request.actor,
        fingerprints=ticked_fingerprints(request.POST),
        lesson_scope=LessonScope.SIMILAR,
        bulk_id=bulk_id,
        **form.cleaned_data,
    )
    summary = summary_of(_DONE[form.cleaned_data["decision"]], outcomes)
    approvals = Review.objects.filter(bulk_id=bulk_id)
    if still_held := approvals.filter(proposal__status=Status.HELD).count():
        summary += f" Still held, for another approval: {still_held}."
    approval = approvals.first()
    # The bar says how many were approved, and has the Undo.
    if any(outcomes.values()):
        messages.error(request, summary)
    elif still_held or approval is None:
        messages.success(request, summary)
    bar = f"?{urlencode({'bar': org_url('decision_bar', approval.pk)})}" if approval else ""
    return redirect(org_url("inbox") + bar)


@member_view()
def proposal(request: OrgRequest, proposal_id: UUID) -> HttpResponse:
    """Its place in the inbox, or else a page of its own."""
    found = find(visible_proposals(request.actor), proposal_id)
    item = InboxItem.objects.filter(kind=INBOX_KIND, subject_id=found.pk).order_by("pk").last()
    return redirect(item) if item else page(request, "reviews/proposal.html", proposal=found)


@member_view()
def proposal_result(request: OrgRequest, proposal_id: UUID) -> HttpResponse:
    """The whole of a result, of which other pages show only the start."""
    return page(request, "reviews/result.html", proposal=find(visible_proposals(request.actor), proposal_id))
