from typing import Any

from django import forms

from assembler.providers.changes import ConnectionFields
from assembler.providers.models import ModelConnection
from assembler.providers.pasting import MAX_KEY_LENGTH, clean_base_url
from assembler.providers.presets import PRESETS, provider_choices
from teamup.ground.actors import Actor
from teamup.ground.outbound.addresses import (
    AddressNotAllowed,
    Endpoint,
    endpoint_of,
    organization_allowances,
    resolve_allowed,
)
from teamup.ground.secrets import UnreadableSecret, decrypt, encrypt
from teamup.ground.web.forms import refusals_shown_on


class ConnectionForm(forms.Form):
    provider = forms.ChoiceField(choices=provider_choices)
    base_url = forms.CharField(label="Base URL", max_length=500, required=False)
    api_key = forms.CharField(
        label="API key",
        max_length=MAX_KEY_LENGTH,
        required=False,
        help_text="Stored encrypted, and never shown again.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    # A refused form keeps the key that was typed, sealed, because no page may hold it in clear.
    sealed_key = forms.CharField(required=False, widget=forms.HiddenInput)
    model = forms.CharField(max_length=200)
    name = forms.CharField(max_length=100, required=False, help_text="By default, the model's name.")
    context_tokens = forms.IntegerField(
        label="Context size", required=False, help_text="In tokens. Prompts are cut to fit."
    )
    max_output_tokens = forms.IntegerField(label="Longest reply", required=False, help_text="In tokens.")
    input_price = forms.DecimalField(label="Input", required=False, max_digits=12, decimal_places=6)
    output_price = forms.DecimalField(label="Output", required=False, max_digits=12, decimal_places=6)
    cached_input_price = forms.DecimalField(
        label="Cached input", required=False, max_digits=12, decimal_places=6
    )
    allow_address = forms.BooleanField(required=False)

    def __init__(self, data: Any, *, actor: Actor, connection: ModelConnection | None) -> None:
        shown = [name for name in ConnectionFields.__annotations__ if name != "api_key"]
        super().__init__(
            data and data.copy(), initial={n: getattr(connection, n) for n in shown} if connection else None
        )
        self.actor = actor
        self.has_stored_key = bool(connection and connection.has_api_key)
        self.private_endpoint: Endpoint | None = None
        if self.has_stored_key:
            self.fields["api_key"].help_text = "A key is stored. Leave this empty to keep it."

    def clean(self) -> dict[str, Any]:
        fields = self.cleaned_data
        self._keep_key(fields.pop("api_key", "") or self._unsealed(fields.pop("sealed_key", "")))
        is_allowed = fields.pop("allow_address", False)
        if self.errors:
            return fields
        preset = PRESETS[fields["provider"]]
        fields["name"] = fields["name"] or fields["model"][:100]
        if preset.needs_key and not (self.has_stored_key or "api_key" in fields):
            self.add_error("api_key", f"{preset.label} needs a key.")
        with refusals_shown_on(self):
            self._check_address(clean_base_url(fields["base_url"] or preset.base_url, preset), is_allowed)
        return fields

    def _keep_key(self, key: str) -> None:
        self.cleaned_data.pop("sealed_key", None)
        if key:
            self.cleaned_data["api_key"] = key
            self.data["sealed_key"] = encrypt(f"{self.actor.label} {key}")  # type: ignore[index]
            self["api_key"].help_text = "The key that you entered is kept. Leave this empty to use it."

    def _unsealed(self, sealed: str) -> str:
        try:
            sealed_for, _, key = decrypt(sealed).partition(" ")
        except (UnreadableSecret, ValueError):
            return ""
        return key if sealed_for == self.actor.label else ""

    def _check_address(self, url: str, is_allowed: bool) -> None:
        host, port = endpoint_of(url)
        try:
            resolve_allowed(host, port, organization_allowances())
        except OSError:
            # It may exist later, and the guard looks again at every call.
            return
        except AddressNotAllowed as refusal:
            if not self.actor.is_operator:
                self.add_error("base_url", f"{refusal} Ask an operator to save this connection.")
                return
            self.private_endpoint = (host, port)
            self["allow_address"].label = f"Let this organization call {host}:{port}"
            if not is_allowed:
                self.add_error(
                    "base_url", f"{host}:{port} is not a public address. As an operator, you can allow it."
                )
