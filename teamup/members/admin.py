from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import path

from teamup.ground.actors import Actor
from teamup.ground.admin.base import OperatorAdmin, operator, row_action
from teamup.ground.models import Organization, Role, User
from teamup.ground.tenancy import tenant_scope
from teamup.ground.web.forms import posted, refusals_shown_on
from teamup.members import accounts, changes, invitations, tokens
from teamup.members.models import ApiToken, Invitation, Membership
from teamup.members.organization import set_suspended, update_organization
from teamup.members.two_factor import reset_second_factor


class OrganizationForm(forms.Form):
    name = forms.CharField(max_length=100)
    slug = forms.CharField(max_length=50, required=False, help_text="Made from the name if left empty.")
    email = forms.EmailField(label="Owner's e-mail")


class OwnerForm(forms.Form):
    email = forms.EmailField(label="Owner's e-mail")
    replace = forms.BooleanField(
        label="Replace the present owners at once",
        required=False,
        help_text="They stay as viewers. Otherwise this person is invited as one more owner.",
    )


@admin.register(Organization)
class OrganizationAdmin(OperatorAdmin):
    editable = ("name", "max_model_calls", "requests_per_minute")
    change_form_template = "admin/teamup/organization/change_form.html"
    actions = (
        row_action(
            "Suspend",
            lambda actor, row: set_suspended(actor=actor, is_suspended=True),
            warning="Its people and tokens are turned away, and its jobs wait, until you end the suspension. "
            "Nothing is lost.",
        ),
        row_action("End the suspension", lambda actor, row: set_suspended(actor=actor, is_suspended=False)),
        row_action(
            "Delete for good", lambda actor, row: changes.delete_organization(actor=actor), confirm=True
        ),
    )

    def change(self, actor: Actor, row: Organization, fields: dict[str, Any]) -> None:
        update_organization(actor=actor, **fields)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def get_urls(self) -> list[Any]:
        view = self.admin_site.admin_view(self.owner_view)
        return [path("<uuid:key>/owner/", view, name="teamup_organization_owner"), *super().get_urls()]

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        form = OrganizationForm(posted(request))
        if form.is_valid():
            with refusals_shown_on(form), transaction.atomic():
                owner = accounts.account_for(form.cleaned_data.pop("email"))
                made = changes.create_organization(actor=operator(request), owner=owner, **form.cleaned_data)
                return self._done(request, made, _how_to_sign_in(request, owner))
        return self._form_page(request, "Create an organization", form)

    def owner_view(self, request: HttpRequest, key: str) -> HttpResponse:
        organization, form = get_object_or_404(Organization, pk=key), OwnerForm(posted(request))
        if form.is_valid():
            actor, email = operator(request), form.cleaned_data["email"]
            with refusals_shown_on(form), tenant_scope(organization):
                if form.cleaned_data["replace"]:
                    news = _how_to_sign_in(request, changes.replace_owners(actor=actor, email=email))
                else:
                    link = invitations.invite(actor=actor, email=email, role=Role.OWNER).link
                    news = f"{email} is invited as an owner, with this link: {link}"
                return self._done(request, organization, news)
        return self._form_page(request, f"Invite or replace the owner of {organization}", form)

    def _form_page(self, request: HttpRequest, title: str, form: forms.Form) -> HttpResponse:
        context = self.admin_site.each_context(request) | {"title": title, "form": form}
        return TemplateResponse(request, "admin/plain_form.html", context)

    def _done(self, request: HttpRequest, organization: Organization, news: str) -> HttpResponse:
        messages.success(request, news)
        return redirect("admin:teamup_organization_change", organization.pk)


def _how_to_sign_in(request: HttpRequest, owner: User) -> str:
    if owner.has_usable_password():
        return f"{owner.email} is the owner, and signs in as before."
    link = accounts.password_link(actor=operator(request), user=owner)
    return f"{owner.email} is the owner. Send them this one-time link to set a password: {link}"


def _warning_before_deactivating(actor: Actor, users: Iterable[User]) -> str:
    if any(user == actor.user for user in users):
        return "Your own account is among these. You are signed out, and only another operator can let you back in."
    return ""


@admin.register(User)
class UserAdmin(OperatorAdmin):
    editable = ("name", "is_operator")
    actions = (
        row_action(
            "Make a link to set a password", lambda actor, row: accounts.password_link(actor=actor, user=row)
        ),
        row_action(
            "Reset the second factor",
            lambda actor, row: reset_second_factor(actor=actor, user=row),
            warning="Their authenticator and recovery codes stop working. They can then set up new ones.",
        ),
        row_action(
            "Deactivate",
            lambda actor, row: accounts.update_account(actor=actor, user=row, is_active=False),
            warning=_warning_before_deactivating,
        ),
        row_action(
            "Activate", lambda actor, row: accounts.update_account(actor=actor, user=row, is_active=True)
        ),
    )

    def change(self, actor: Actor, row: User, fields: dict[str, Any]) -> None:
        accounts.update_account(actor=actor, user=row, **fields)

    def lock_row(self, row: User) -> User:
        return accounts.lock_account(row)

    def warning_before(self, actor: Actor, row: User, fields: dict[str, Any]) -> str:
        if row == actor.user and fields.get("is_operator") is False:
            return "You will lose these pages at once, and only another operator can give them back."
        return ""


@admin.register(Membership)
class MembershipAdmin(OperatorAdmin):
    editable = ("role",)
    search_fields = ("user__email", "user__name")
    actions = (
        row_action(
            "Remove",
            lambda actor, row: changes.remove_member(actor=actor, member=row),
            warning="Their access and API tokens end at once. To come back, they need a new invitation.",
        ),
    )

    def change(self, actor: Actor, row: Membership, fields: dict[str, Any]) -> None:
        changes.change_role(actor=actor, member=row, role=fields.get("role", row.role))

    def lock_row(self, row: Membership) -> Membership:
        return changes.lock_member(row)


@admin.register(Invitation)
class InvitationAdmin(OperatorAdmin):
    actions = (
        row_action("Revoke", lambda actor, row: invitations.revoke_invitation(actor=actor, invitation=row)),
    )


@admin.register(ApiToken)
class ApiTokenAdmin(OperatorAdmin):
    actions = (row_action("Revoke", lambda actor, row: tokens.revoke_token(actor=actor, token=row)),)
