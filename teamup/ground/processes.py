"""The long-running commands. Imported before Django is set up, so models are loaded by name."""

import gc
import logging
import os
import signal
import socket
import sys
import threading
from pkgutil import resolve_name
from typing import Any, NoReturn

import uvicorn
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from teamup import installation
from teamup.ground import startup
from teamup.ground.db.connections import release_connection

SERVE_GRACE_SECONDS = 2
WORKER_GRACE_SECONDS = 25
_EVERY_ADDRESS = ("0.0.0.0", "::")


def serve(*, host: str, port: int) -> None:
    listener = _listen(host, port)
    installation.load_keys(installation.home(), generate=True)
    startup.migrate()
    jobs = _start_worker()
    _run_web(listener, host)
    jobs.stop(SERVE_GRACE_SECONDS)
    _exit()


def web(*, host: str, port: int) -> None:
    listener = _listen(host, port)
    startup.require_migrated()
    _run_web(listener, host)
    _exit()


def worker() -> None:
    startup.require_migrated()
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    jobs = _start_worker()
    print(f"The worker is running, with {settings.TEAMUP_WORKER_THREADS} threads.", flush=True)
    stopping.wait()
    jobs.draining.set()
    print("Finishing the jobs that are running.", flush=True)
    jobs.stop(WORKER_GRACE_SECONDS)
    _exit()


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise ImproperlyConfigured(
            f"Can't listen on {host}:{port}: {cause}. Choose another --port or --host."
        ) from None
    # Accepted sockets inherit this. Without it, each reply on a kept connection waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    name = "127.0.0.1" if host in _EVERY_ADDRESS else f"[{host}]" if ":" in host else host
    address = os.environ.get("TEAMUP_PUBLIC_URL") or f"http://{name}:{listener.getsockname()[1]}"
    installation.remember_address(installation.home(), address.strip().rstrip("/"))
    return listener


def _start_worker() -> Any:
    jobs = resolve_name("teamup.ground.jobs.worker:JobWorker")()
    jobs.start()
    _spare_the_collector()
    return jobs


def _run_web(listener: socket.socket, host: str) -> None:
    config = uvicorn.Config(
        resolve_name("teamup.ground.web.asgi:Application")(),
        lifespan="off",
        proxy_headers=False,
        ws="none",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    # uvicorn raises the signal again once it has shut down; this handler then lets us finish.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    print(_greeting(host), flush=True)
    release_connection()
    _spare_the_collector()
    server.run([listener])


def _spare_the_collector() -> None:
    """What is loaded by now lives for good, and a query's many small objects die young."""
    gc.freeze()
    gc.set_threshold(10_000)


def _greeting(host: str) -> str:
    accounts = resolve_name("teamup.members.accounts")
    lines = [
        f"TeamUp is running at {settings.TEAMUP_PUBLIC_URL}  (Ctrl-C stops it)",
        f"Data: {settings.TEAMUP_HOME}",
    ]
    if host in _EVERY_ADDRESS and not os.environ.get("TEAMUP_PUBLIC_URL"):
        lines.append(
            "To open it from another device, set TEAMUP_PUBLIC_URL to the address that you will type there."
        )
    if accounts.needs_first_operator():
        lines.append(f"\nCreate the first account with this one-time link:\n\n    {accounts.setup_link()}\n")
    return "\n".join(lines)


def _exit() -> NoReturn:
    print("Stopped.", flush=True)
    logging.shutdown()
    sys.stderr.flush()
    # Python would wait for pool threads that are still in a model call. Their jobs have been handed back.
    os._exit(0)
