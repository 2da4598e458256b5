"""Carries a new secret across a redirect, so that reloading the page that shows it makes no second one."""

import json
from typing import Any

from django.http import HttpRequest

from teamup.ground.secrets import UnreadableSecret, decrypt, encrypt


def keep_to_show_once(request: HttpRequest, path: str, **values: str) -> None:
    """Call this before redirecting to `path`. The session is stored, so the values are encrypted."""
    request.session[_session_key(path)] = encrypt(json.dumps(values))


def take_shown_once(request: HttpRequest) -> dict[str, Any]:
    """What was kept for this page. It is empty the second time."""
    try:
        kept = decrypt(request.session.pop(_session_key(request.path), ""))
    except UnreadableSecret:
        return {}
    return json.loads(kept) if kept else {}


def _session_key(path: str) -> str:
    return f"shown once at {path}"
