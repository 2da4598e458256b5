from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from teamup.ground.actors import Actor
from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.tenancy import current_organization
from teamup.ground.web.confirming import needs_confirming
from teamup.ground.web.forms import posted, refusals_shown_on
from teamup.ground.web.links import org_url, public_link
from teamup.ground.web.pages import OrgRequest, page
from teamup.ground.web.shown_once import keep_to_show_once, take_shown_once
from teamup.members import changes, invitations, tokens
from teamup.members.access import member_view
from teamup.members.forms import InviteForm, OrganizationSettingsForm, RoleForm, TokenForm, grantable_roles
from teamup.members.models import Membership
from teamup.members.organization import update_organization


@member_view(writes=Role.ADMIN)
def general(request: OrgRequest) -> HttpResponse:
    form = OrganizationSettingsForm(posted(request), row=current_organization())
    if form.is_valid():
        with refusals_shown_on(form), form.saving():
            update_organization(actor=request.actor, **form.changes)
            messages.success(request, "Saved.")
            return redirect(request.path)
    me = changes.visible_members(request.actor).get(user=request.actor.user)
    return page(request, "members/general.html", form=form, me=me)


@member_view(writes=Role.ADMIN)
def members(request: OrgRequest) -> HttpResponse:
    actor = request.actor
    form = InviteForm(posted(request), roles=grantable_roles(actor))
    if form.is_valid():
        with refusals_shown_on(form):
            sent = invitations.invite(actor=actor, **form.cleaned_data)
            how = (
                "It is on its way by e-mail." if settings.TEAMUP_SENDS_MAIL else "Copy its link and send it."
            )
            messages.success(request, f"The invitation for {sent.email} is ready. {how}")
            return redirect(request.path)
    listed = changes.visible_members(actor).order_by("user__name", "user__email")
    return page(
        request,
        "members/members.html",
        form=form,
        members=[(member, _role_form_if_allowed(actor, member)) for member in listed],
        invitations=invitations.visible_invitations(actor).order_by("-pk") if actor.is_admin else [],
    )


def _role_form_if_allowed(actor: Actor, member: Membership) -> RoleForm | None:
    return RoleForm(row=member, actor=actor) if actor.is_admin and actor.has(member.role) else None


@member_view(Role.ADMIN, post_only=True)
def member_role(request: OrgRequest, member_id: UUID) -> HttpResponse:
    member = find(changes.visible_members(request.actor), member_id)
    form = RoleForm(request.POST, row=member, actor=request.actor)
    if not form.is_valid():
        return page(request, "members/role.html", member=member, form=form)
    role = form.cleaned_data["role"]
    is_stepping_down = member.user == request.actor.user and role != member.role and request.actor.has(role)
    if is_stepping_down and needs_confirming(request.POST):
        changes.require_another_owner(member)
        return page(request, "members/step_down.html", member=member, form=form, role=role)
    with form.saving():
        changes.change_role(actor=request.actor, member=member, role=role)
    messages.success(request, f"{member} now has the {role} role.")
    return redirect(org_url("members"))


@member_view(Role.ADMIN, post_only=True)
def member_journal(request: OrgRequest, member_id: UUID) -> HttpResponse:
    member = find(changes.visible_members(request.actor), member_id)
    reads_journal = request.POST.get("reads_journal") == "yes"
    changes.set_journal_access(actor=request.actor, member=member, reads_journal=reads_journal)
    messages.success(request, f"{member} can {'now' if reads_journal else 'no longer'} read the journal.")
    return redirect(org_url("members"))


@member_view(post_only=True)
def member_remove(request: OrgRequest, member_id: UUID) -> HttpResponse:
    member = find(changes.visible_members(request.actor), member_id)
    changes.remove_member(actor=request.actor, member=member)
    if member.user == request.actor.user:
        return redirect("home")
    messages.success(request, f"{member} was removed, and their API tokens revoked.")
    return redirect(org_url("members"))


@member_view(Role.ADMIN, post_only=True)
def invitation_revoke(request: OrgRequest, invitation_id: UUID) -> HttpResponse:
    invitation = find(invitations.visible_invitations(request.actor), invitation_id)
    invitations.revoke_invitation(actor=request.actor, invitation=invitation)
    return redirect(org_url("members"))


@member_view()
def api_tokens(request: OrgRequest) -> HttpResponse:
    form = TokenForm(posted(request))
    if form.is_valid():
        with refusals_shown_on(form):
            days = form.cleaned_data.pop("days")
            made = tokens.create_token(
                actor=request.actor,
                expires_at=timezone.now() + timedelta(days) if days else None,
                **form.cleaned_data,
            )
            keep_to_show_once(request, request.path, name=made.name, secret=made.secret)
            return redirect(request.path)
    return page(
        request,
        "members/tokens.html",
        form=form,
        made=take_shown_once(request),
        tokens=tokens.visible_tokens(request.actor).order_by("-pk"),
        api_url=public_link(f"/api/v1/orgs/{current_organization().slug}/"),
    )


@member_view(post_only=True)
def token_revoke(request: OrgRequest, token_id: UUID) -> HttpResponse:
    tokens.revoke_token(actor=request.actor, token=find(tokens.visible_tokens(request.actor), token_id))
    messages.success(request, "The token is revoked.")
    return redirect(org_url("tokens"))
