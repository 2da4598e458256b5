from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse

from teamup.ground.jobs.worker import any_worker_alive
from teamup.ground.web.failures import failure

View = Callable[[HttpRequest], HttpResponse]


def front_door(get_response: View) -> View:
    """Answers the readiness probe under any host name, and refuses what no view could use."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path == "/readyz":
            return _readiness()
        try:
            request.get_host()
        except DisallowedHost:
            message = "TeamUp does not answer at this address. Set TEAMUP_PUBLIC_URL to it, and restart."
            return failure(request, 400, "unknown_host", message)
        if "%00" in request.META.get("QUERY_STRING", "") or "\0" in request.path:
            return failure(request, 400, "invalid", "The address contains a NUL character.")
        length = request.META.get("CONTENT_LENGTH") or ""
        if length.isdecimal() and float(length) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            return failure(request, 413, "too_large", "A request may be at most 6 MB.")
        return get_response(request)

    return middleware


def _readiness() -> HttpResponse:
    try:
        problem = "" if any_worker_alive() else "no worker is running"
    except DatabaseError:
        problem = "the database does not answer"
    return HttpResponse(f"{problem or 'ready'}\n", status=503 if problem else 200, content_type="text/plain")
