"""Error replies: a page for people, and the API's error shape under /api/."""

import sys

from django.db import OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

_TITLES = {403: "Not allowed", 404: "Not found", 409: "That has changed", 500: "Something went wrong"}


def error_body(code: str, message: str, fields: dict[str, list[str]] | None = None) -> dict[str, object]:
    return {"error": {"code": code, "message": message, "fields": fields or {}}}


def failure(
    request: HttpRequest, status: int, code: str, message: str, headers: dict[str, str] | None = None
) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse(error_body(code, message), status=status, headers=headers)
    if request.headers.get("HX-Request"):
        return HttpResponse(message, status=status, content_type="text/plain; charset=utf-8", headers=headers)
    page = render_to_string("failure.html", {"title": _TITLES.get(status, "Refused"), "message": message})
    return HttpResponse(page, status=status, headers=headers)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return failure(request, 400, "invalid", "The request is malformed or too large.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return failure(request, 403, "forbidden", "Your account can't do this.")


def not_found(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    is_api = request.path.startswith("/api/")
    message = "Not found." if is_api else "This page does not exist, or you don't have access to it."
    return failure(request, 404, "not_found", message)


def server_error(request: HttpRequest) -> HttpResponse:
    if isinstance(sys.exception(), OperationalError):
        return failure(
            request,
            503,
            "unavailable",
            "The database did not answer. Try again in a moment.",
            {"Retry-After": "2"},
        )
    return failure(request, 500, "internal_error", "TeamUp hit an error. The operator's log has the details.")
