from collections.abc import Iterator
from itertools import islice
from typing import Any

from django.http import Http404
from rest_framework import exceptions
from rest_framework.response import Response

from teamup.ground.errors import Invalid, Missing, Refused
from teamup.ground.web.failures import error_body

MAX_NOTES = 50


def as_refusal(error: Exception) -> Refused | None:
    if isinstance(error, exceptions.ValidationError):
        fields: dict[str, list[str]] = {}
        for name, note in islice(_flatten(error.detail, ""), MAX_NOTES):
            fields.setdefault(name or "body", []).append(note)
        return Invalid.of(fields)
    if isinstance(error, Http404):
        return Missing()
    if isinstance(error, exceptions.APIException):
        refusal = Refused(str(error.detail), code=error.default_code)
        refusal.status = error.status_code
        return refusal
    return error if isinstance(error, Refused) else None


def handle(error: Exception, context: Any) -> Response | None:
    refusal = as_refusal(error)
    if refusal is None:
        return None
    headers = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else refusal.headers
    return Response(
        error_body(refusal.code, refusal.message, refusal.fields), refusal.status, headers=headers
    )


def _flatten(detail: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(detail, dict):
        for name, child in detail.items():
            yield from _flatten(child, path if name == "non_field_errors" else f"{path}.{name}".lstrip("."))
    elif isinstance(detail, list):
        for child in detail:
            yield from _flatten(child, path)
    else:
        yield path, str(detail)
