from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from assembler.operations.erasing import erase_work_item
from assembler.operations.exporting import export_organization
from assembler.operations.quarantine import release_runs
from assembler.runs.changes import visible_runs
from teamup.board.queries import visible_work_items
from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.tenancy import current_organization
from teamup.ground.web.edits import EditForm
from teamup.ground.web.forms import posted, refusals_shown_on
from teamup.ground.web.links import org_url
from teamup.ground.web.pages import OrgRequest, page
from teamup.members.access import go_back, member_view
from teamup.members.organization import delete_own_organization, update_organization


class RetentionForm(EditForm):
    transcript_days = forms.IntegerField(
        label="Days to keep prompts and transcripts",
        required=False,
        min_value=1,
        help_text="From a conversation's last use. Cards, proposals, reviews and the journal stay. Empty keeps them for good.",
    )


@member_view(Role.OWNER)
def data(request: OrgRequest) -> HttpResponse:
    form = RetentionForm(posted(request), row=current_organization())
    if form.is_valid():
        with refusals_shown_on(form), form.saving():
            update_organization(actor=request.actor, **form.changes)
            messages.success(request, "Saved.")
            return redirect(request.path)
    return page(request, "members/data.html", form=form)


@member_view(Role.OWNER, post_only=True)
def organization_export(request: OrgRequest) -> HttpResponseBase:
    return export_organization(request, actor=request.actor)


@member_view(Role.OWNER, post_only=True)
def organization_delete(request: OrgRequest) -> HttpResponse:
    delete_own_organization(actor=request.actor, slug=request.POST.get("slug", "").strip())
    messages.success(request, f"{current_organization()} is deleted.")
    return redirect("home")


@member_view(Role.ADMIN, post_only=True)
def work_item_erase(request: OrgRequest, work_item_id: UUID) -> HttpResponse:
    card = find(visible_work_items(request.actor), work_item_id)
    erase_work_item(actor=request.actor, work_item=card)
    messages.success(request, f"{card.key} is erased.")
    return redirect(org_url("board", card.team_id))


@member_view(Role.ADMIN, post_only=True)
def run_release(request: OrgRequest, run_id: UUID) -> HttpResponse:
    run = find(visible_runs(request.actor), run_id)
    release_runs(actor=request.actor, run=run)
    return go_back(request, run.get_absolute_url())
