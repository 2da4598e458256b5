"""What a load balancer asks. Each answers in a few seconds, whatever the database does."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor

from django.db import DatabaseError, connection
from django.http import HttpRequest, HttpResponse

from teamup.ground.db.connections import release_connection
from teamup.ground.db.full_disk import is_disk_full
from teamup.ground.jobs.worker import any_worker_alive

READINESS_SECONDS = 3
NO_ANSWER = "the database does not answer"
_asker = ThreadPoolExecutor(1, "readiness")
_asking: Future[str] | None = None
_lock = threading.Lock()


def liveness(request: HttpRequest) -> HttpResponse:
    return HttpResponse("alive\n", content_type="text/plain")


def readiness(request: HttpRequest) -> HttpResponse:
    # A caller's open transaction is out of another thread's sight.
    problem = _problem() if connection.in_atomic_block else _problem_in_time()
    response = HttpResponse(
        f"{problem or 'ready'}\n", status=503 if problem else 200, content_type="text/plain"
    )
    # Django would log an error for every probe of an outage.
    response._has_been_logged = True  # type: ignore[attr-defined]
    return response


def _problem_in_time() -> str:
    """Probes share one question, so that they don't pile up behind a frozen database."""
    global _asking
    with _lock:
        if _asking is None or _asking.done():
            _asking = _asker.submit(_problem)
        asking = _asking
    try:
        return asking.result(READINESS_SECONDS)
    except TimeoutError:
        return NO_ANSWER


def _problem() -> str:
    if is_disk_full():
        return "the database's disk is full"
    try:
        return "" if any_worker_alive() else "no worker is running"
    except DatabaseError:
        return NO_ANSWER
    finally:
        release_connection()
