"""Makes a reply safe to store and to show a model: decoded, without our secrets, and cut to size."""

import base64
import codecs
import html
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from teamup.ground.decoding import decode
from teamup.ground.text import BadJSON, one_line, parse_json, scrub, shorten

MAX_REPLY_BYTES = 1024 * 1024
MAX_RESULT_LENGTH = 50_000
REDACTED = "[secret removed]"
_BINARY_TYPES = re.compile(r"(image/(?!svg)|audio/|video/|font/|application/(pdf|zip|gzip))")
_DECLARED = re.compile(
    rb"""(?:<meta[^>]+charset|<\?xml[^>]+encoding)\s*=\s*["']?([\w-]{1,30})""", re.IGNORECASE
)


def content_of(body: bytes, content_type: str, charset: str | None) -> Any:
    """JSON as its value, text as text, and anything else as a description."""
    text = "\0" if _BINARY_TYPES.match(content_type.lower()) else _decoded(body, charset)
    if "\0" in text or text.count("\ufffd") > len(text) // 4 + 1:
        return f"[{len(body):,} bytes of {one_line(content_type, 60) or 'binary data'}, not shown]"
    if text.lstrip()[:1] in ("{", "["):
        with suppress(BadJSON):
            return parse_json(text)
    return text


def without_secrets(value: Any, secrets: Sequence[str]) -> Any:
    spellings = sorted(
        {form for secret in secrets if secret for form in _spellings(secret)}, key=len, reverse=True
    )
    return _without(value, re.compile("|".join(map(re.escape, spellings)) or "(?!)"))


def presentable(result: Any, secrets: Sequence[str]) -> Any:
    """Secrets go first, so that a cut can't leave half of one."""
    clean = without_secrets(result, secrets)
    if not isinstance(clean, dict):
        return clean
    for name, value in list(clean.items()):
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if len(text) > MAX_RESULT_LENGTH:
            clean |= {name: shorten(text, MAX_RESULT_LENGTH), "is_cut": True}
    return clean


def _decoded(body: bytes, charset: str | None) -> str:
    declared = _DECLARED.search(body[:2000])
    has_mark = body.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if not has_mark and (name := charset or (declared and declared[1].decode())):
        with suppress(LookupError, ValueError):
            # As in browsers: servers that say Latin-1 mean Windows-1252.
            return body.decode("cp1252" if codecs.lookup(name).name == "iso8859-1" else name, "replace")
    try:
        return decode(body)[0]
    except UnicodeDecodeError as error:
        return body.decode(error.encoding if error.encoding.startswith("utf") else "utf-8", "replace")


def _spellings(secret: str) -> set[str]:
    escaped, encoded = json.dumps(secret)[1:-1], base64.b64encode(secret.encode()).decode().rstrip("=")
    return {
        secret,
        escaped,
        escaped.replace("/", "\\/"),
        quote(secret, safe=""),
        html.escape(secret),
        encoded,
    }


def _without(value: Any, secrets: re.Pattern[str]) -> Any:
    if isinstance(value, str):
        return secrets.sub(REDACTED, scrub(value))
    if isinstance(value, dict):
        return {_without(key, secrets): _without(child, secrets) for key, child in value.items()}
    return [_without(child, secrets) for child in value] if isinstance(value, list) else value
