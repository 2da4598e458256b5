from typing import Any

from django import forms
from django.contrib.auth.password_validation import validate_password

from teamup.ground.models import Role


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
