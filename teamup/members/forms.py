from typing import Any

from django import forms
from django.contrib.auth.password_validation import validate_password

from teamup.ground.actors import Actor
from teamup.ground.models import Role, User
from teamup.ground.web.edits import EditForm
from teamup.members.accounts import lock_account
from teamup.members.changes import lock_member
from teamup.members.models import Membership
from teamup.members.organization import time_zones


def _new_password() -> forms.CharField:
    return forms.CharField(
        strip=False,
        max_length=500,
        validators=[validate_password],
        help_text="At least 10 characters.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


class NameForm(forms.Form):
    name = forms.CharField(max_length=100)


class AccountForm(EditForm):
    name = forms.CharField(max_length=100)

    def lock_row(self) -> User:
        return lock_account(self.row)


class OrganizationSettingsForm(EditForm):
    name = forms.CharField(max_length=100)
    time_zone = forms.ChoiceField(
        choices=lambda: [(name, name) for name in time_zones()],
        help_text="Times on pages, due dates and schedules keep to it.",
    )
    requires_two_factor = forms.BooleanField(
        label="Require two-factor sign-in",
        required=False,
        help_text="A member without it is asked to set it up, and their API tokens stop until they do.",
    )


class TokenForm(NameForm):
    is_read_only = forms.TypedChoiceField(
        label="It can",
        coerce=bool,
        required=False,
        empty_value=False,  # type: ignore[arg-type]
        choices=[("", "Read and write"), ("yes", "Only read")],
    )
    days = forms.TypedChoiceField(
        label="Expires",
        coerce=int,
        required=False,
        initial=90,
        choices=[*((days, f"In {days} days") for days in (7, 30, 90, 365)), ("", "Never")],
    )


class SetupForm(forms.Form):
    name = forms.CharField(label="Your name", max_length=100, widget=forms.TextInput({"autofocus": True}))
    email = forms.EmailField(label="E-mail", max_length=254)
    password = _new_password()
    organization = forms.CharField(max_length=100, help_text="Your company or team. You can add more later.")


class JoinForm(forms.Form):
    name = forms.CharField(label="Your name", max_length=100, widget=forms.TextInput({"autofocus": True}))
    password = _new_password()


class InviteForm(forms.Form):
    email = forms.EmailField(label="E-mail", max_length=254)
    role = forms.ChoiceField(initial=Role.MEMBER)

    def __init__(self, *args: Any, roles: list[tuple[str, str]], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["role"].choices = roles  # type: ignore[attr-defined]


class RoleForm(EditForm):
    role = forms.ChoiceField(choices=Role.choices)

    def __init__(self, data: Any = None, *, row: Membership, actor: Actor) -> None:
        super().__init__(data, row=row, auto_id=f"%s-of-{row.pk}")
        # Only what is offered. If another role is posted, the change says why it can't be given.
        self.fields["role"].widget.choices = grantable_roles(actor)

    def lock_row(self) -> Membership:
        return lock_member(self.row)


def grantable_roles(actor: Actor) -> list[tuple[str, str]]:
    return [(value, str(label)) for value, label in Role.choices if actor.has(value)]
