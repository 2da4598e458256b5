"""The base of forms that take an address to call and a secret to call it with."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms

from teamup.ground.actors import Actor
from teamup.ground.outbound.addresses import (
    AddressNotAllowed,
    Endpoint,
    allow_endpoint,
    endpoint_of,
    organization_allowances,
    resolve_allowed,
)
from teamup.ground.secrets import MAX_SECRET_LENGTH, UnreadableSecret, decrypt, encrypt
from teamup.ground.web.edits import EditForm


def secret_field(label: str, **options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    defaults: dict[str, Any] = {
        "max_length": MAX_SECRET_LENGTH,
        "help_text": "Stored encrypted, and never shown again.",
    }
    return forms.CharField(label=label, required=False, widget=widget, **defaults | options)


class EndpointForm(EditForm):
    # A refused form keeps the secret that was typed, sealed, because no page may hold it in clear.
    sealed_key = forms.CharField(required=False, widget=forms.HiddenInput)
    allow_address = forms.BooleanField(required=False)

    def __init__(self, data: Any, *, actor: Actor, **options: Any) -> None:
        super().__init__(data, **options)
        self.actor = actor
        self.private_endpoint: Endpoint | None = None

    def keep_secret(self, name: str) -> None:
        """Leaves the secret in `cleaned_data` only if one was given, now or before a refusal."""
        sealed = self.cleaned_data.pop("sealed_key", "")
        if secret := self.cleaned_data.pop(name, "") or self._unsealed(sealed):
            self.cleaned_data[name] = secret
            self.data["sealed_key"] = encrypt(f"{self.actor.label} {secret}")  # type: ignore[index]
            self[name].help_text = "What you entered is kept. Leave this empty to use it."

    def check_address(self, name: str, url: str) -> None:
        host, port = endpoint_of(url)
        try:
            resolve_allowed(host, port, organization_allowances())
        except OSError:
            # It may exist later, and the guard looks again at every call.
            return
        except AddressNotAllowed as refusal:
            if not self.actor.is_operator:
                self.add_error(name, f"{refusal} Ask an operator to save this.")
                return
            self.private_endpoint = (host, port)
            self["allow_address"].label = f"Let this organization call {host}:{port}"
            if not self["allow_address"].data:
                self.add_error(
                    name, f"{host}:{port} is not a public address. As an operator, you can allow it."
                )

    @property
    def entered(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if name != "allow_address"}

    @contextmanager
    def saving(self) -> Iterator[None]:
        """The address is allowed in the same transaction as what is saved inside this."""
        with super().saving():
            yield
            if self.private_endpoint:
                allow_endpoint(actor=self.actor, host=self.private_endpoint[0], port=self.private_endpoint[1])

    def _typed_texts(self, name: str) -> list[str]:
        """A secret that was kept from a refused post is still this person's change."""
        is_secret = isinstance(self.fields[name].widget, forms.PasswordInput)
        if is_secret and self.data.get("sealed_key"):
            return ["kept"]
        return super()._typed_texts(name)

    def _unsealed(self, sealed: str) -> str:
        try:
            sealed_for, _, secret = decrypt(sealed).partition(" ")
        except (UnreadableSecret, ValueError):
            return ""
        return secret if sealed_for == self.actor.label else ""
