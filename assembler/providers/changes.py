import re
from typing import Any, TypedDict, Unpack
from urllib.parse import urlsplit

from django.db import transaction
from django.db.models import QuerySet

from assembler.providers.models import ModelConnection
from assembler.providers.presets import PRESETS
from teamup.ground.actors import Actor
from teamup.ground.errors import Invalid
from teamup.ground.journal.writer import record
from teamup.ground.models import Role
from teamup.ground.rows import apply, locked, save_valid
from teamup.ground.secrets import encrypt

MAX_KEY_LENGTH = 4000
_WRAPPING = " \t\r\n'\"`“”‘’\u00a0\u200b\ufeff"


class ConnectionFields(TypedDict, total=False):
    name: str
    provider: str
    model: str
    base_url: str
    api_key: str
    context_tokens: int | None
    max_output_tokens: int | None


def visible_connections(actor: Actor) -> QuerySet[ModelConnection]:
    return ModelConnection.objects.all()


@transaction.atomic
def create_connection(*, actor: Actor, **fields: Unpack[ConnectionFields]) -> ModelConnection:
    """Saving calls nothing."""
    actor.require(Role.ADMIN)
    connection = save_valid(ModelConnection(**_values(ModelConnection(), fields)))
    facts = {name: getattr(connection, name) for name in ("name", "provider", "model", "base_url")}
    record(actor, "connection.created", connection, **facts)
    return connection


@transaction.atomic
def update_connection(
    *, actor: Actor, connection: ModelConnection, **changes: Unpack[ConnectionFields]
) -> ModelConnection:
    actor.require(Role.ADMIN)
    connection = locked(connection)
    values = _values(connection, changes)
    # Otherwise anyone who can edit a connection could have its key sent to a server of their own.
    if values["base_url"] != connection.base_url and connection.has_api_key and "api_key" not in changes:
        raise Invalid.field("api_key", "The endpoint changed, so enter the key again.")
    if changed := apply(connection, values):
        shown = {name: values[name] for name in changed if name != "encrypted_api_key"}
        record(actor, "connection.changed", connection, changes=shown, new_key="encrypted_api_key" in changed)
    return connection


@transaction.atomic
def delete_connection(*, actor: Actor, connection: ModelConnection) -> None:
    """Agents that used it go to their fallback."""
    actor.require(Role.ADMIN)
    record(actor, "connection.deleted", connection, name=connection.name)
    connection.delete()


def clean_base_url(pasted: str) -> str:
    url = re.sub(r"/chat/completions$", "", pasted.strip(_WRAPPING).rstrip("/")).rstrip("/")
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not re.fullmatch(r"[\x21-\x7e]+", url):
        raise Invalid.field("base_url", "Give an address such as https://models.example.com/v1.")
    if parts.username is not None or parts.query or parts.fragment:
        raise Invalid.field("base_url", "Leave out passwords and query strings. The key has its own field.")
    return url


def _clean_key(pasted: str) -> str:
    key = re.sub(r"^bearer\s+", "", pasted.strip(_WRAPPING), flags=re.IGNORECASE)
    if not re.fullmatch(rf"[\x21-\x7e]{{0,{MAX_KEY_LENGTH}}}", key):
        raise Invalid.field("api_key", "This has spaces or characters that no key has. Copy it again.")
    return key


def _values(current: ModelConnection, fields: ConnectionFields) -> dict[str, Any]:
    values: dict[str, Any] = dict(fields)
    preset = PRESETS.get(values.get("provider", current.provider))
    if preset is None:
        raise Invalid.field("provider", "No such provider.")
    same_provider = preset.key == current.provider
    for name in ("base_url", "context_tokens", "max_output_tokens"):
        values[name] = values.get(name, getattr(current, name) if same_provider else None) or getattr(
            preset, name
        )
    values["base_url"] = "" if preset.locate else clean_base_url(values["base_url"])
    if not fields.get("max_output_tokens"):
        values["max_output_tokens"] = min(values["max_output_tokens"], values["context_tokens"] // 4)
    if values["max_output_tokens"] > values["context_tokens"] // 2:
        raise Invalid.field(
            "max_output_tokens", "Keep this to half of the context size, to leave room for the prompt."
        )
    if "api_key" in values:
        values["encrypted_api_key"] = encrypt(_clean_key(values.pop("api_key")))
    return values
