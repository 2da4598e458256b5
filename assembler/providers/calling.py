"""Makes one model call over the guarded transport."""

import json
import re
import secrets
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import httpx
from django.conf import settings
from httpx_sse import EventSource

from assembler.providers import chat
from assembler.providers.exchange import Message, OnText, Reply, Request, ToolCall
from assembler.providers.failures import ProviderFailure, classify
from assembler.providers.models import ModelConnection
from teamup.ground.outbound.addresses import AddressNotAllowed, Endpoint
from teamup.ground.outbound.transport import ReplyTooLarge, guarded_client
from teamup.ground.secrets import UnreadableSecret, decrypt
from teamup.ground.text import scrub

MAX_REPLY_BYTES = 32 * 1024 * 1024
MAX_ERROR_BYTES = 64 * 1024
TEST_SECONDS = 60
# A shorter key, such as Ollama's "ollama", is a placeholder that may well appear in honest text.
_SHORTEST_REAL_KEY = 12


def endpoint_of(url: str) -> Endpoint:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


def api_key_of(connection: ModelConnection) -> str:
    try:
        return decrypt(connection.encrypted_api_key)
    except UnreadableSecret:
        raise ProviderFailure("key_unreadable") from None


def call_model(
    connection: ModelConnection,
    request: Request,
    *,
    on_text: OnText | None = None,
    seconds: float | None = None,
) -> Reply:
    """Raises ProviderFailure, and nothing else, whatever the server does."""
    key, locate, started = api_key_of(connection), connection.preset.locate, time.monotonic()
    base_url = locate() if locate else connection.base_url
    client = guarded_client(
        seconds=seconds or settings.TEAMUP_MODEL_DEADLINE_SECONDS,
        max_bytes=MAX_REPLY_BYTES,
        also_allow=[endpoint_of(base_url)] if locate else [],
    )
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    body = chat.request_body(connection, request)
    try:
        with client, client.stream("POST", base_url + chat.PATH, json=body, headers=headers) as response:
            if not response.is_success:
                raise classify(response.status_code, _start_of(response), response.headers)
            reply = chat.read_reply(_events(response), _showable(on_text, key))
    except AddressNotAllowed:
        raise ProviderFailure("address_not_allowed") from None
    except httpx.TransportError:
        raise ProviderFailure("provider_unavailable") from None
    except (
        ReplyTooLarge,
        httpx.HTTPError,
        httpx.InvalidURL,
        ValueError,
        TypeError,
        AttributeError,
        LookupError,
        RecursionError,
    ):
        raise ProviderFailure("provider_bad_reply") from None
    return replace(_storable(reply, key), latency_ms=round((time.monotonic() - started) * 1000))


def try_connection(connection: ModelConnection) -> Reply:
    """One real, small call. Listing models would prove neither the key nor the credit."""
    request = Request("", [Message("user", "Reply with the word: ready")], max_output_tokens=16)
    return call_model(connection, request, seconds=TEST_SECONDS)


def _start_of(response: httpx.Response) -> str:
    return next(response.iter_bytes(MAX_ERROR_BYTES), b"").decode(errors="replace")


def _events(response: httpx.Response) -> Iterator[Any]:
    if "text/event-stream" not in response.headers.get("content-type", ""):
        whole = json.loads(response.read(), strict=False)
        if not (whole.get("choices") or whole.get("error")):
            raise ProviderFailure("provider_bad_reply")
        yield whole
        return
    for event in EventSource(response).iter_sse():
        if data := event.data.strip():
            yield None if data == "[DONE]" else json.loads(data, strict=False)


def _showable(on_text: OnText | None, key: str) -> OnText:
    """Holds back the end of the text for as long as it could be the start of the key."""
    held = ""

    def show(piece: str) -> None:
        nonlocal held
        text, held = scrub(held + piece), ""
        if len(key) >= _SHORTEST_REAL_KEY:
            text = text.replace(key, "[key]")
            size = next((n for n in range(min(len(key), len(text)), 0, -1) if text.endswith(key[:n])), 0)
            text, held = text[: len(text) - size], text[len(text) - size :]
        if text and on_text:
            on_text(text)

    return show


def _storable(reply: Reply, key: str) -> Reply:
    def clean(text: str) -> str:
        return scrub(text.replace(key, "[key]") if len(key) >= _SHORTEST_REAL_KEY else text)

    calls: list[ToolCall] = []
    seen: set[str] = set()
    for call in reply.calls:
        is_usable = re.fullmatch(r"[\x21-\x7e]{1,200}", call.id) and call.id not in seen
        seen.add(call.id)
        call_id = call.id if is_usable else f"call_{secrets.token_hex(8)}"
        # Escaped, not replaced, so that the arguments are refused and the model is told why.
        arguments = re.sub("[\0\ud800-\udfff]", lambda found: f"\\u{ord(found[0]):04x}", call.arguments)
        calls.append(ToolCall(call_id, clean(call.name)[:200], clean(arguments).strip() or "{}"))
    # Some local models write their reasoning into the text. It is not their answer.
    answer = re.sub(r"\A\s*<think>.*?</think>", "", reply.text, flags=re.DOTALL)
    return replace(reply, text=clean(answer), calls=tuple(calls))
