"""The guard, for protocols other than HTTP."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from teamup.ground.db.connections import release_connection
from teamup.ground.outbound.addresses import organization_allowances, resolve_allowed
from teamup.ground.outbound.transport import CONNECT_SECONDS


@contextmanager
def guarded_socket(host: str, port: int, *, seconds: float) -> Iterator[socket.socket]:
    """A connection to a checked address, which is cut when its time is up. Raises OSError if none is made."""
    allowances = organization_allowances()
    release_connection()
    connected = _connect(resolve_allowed(host, port, allowances), port)
    connected.settimeout(seconds)
    # TLS takes the socket over, so the timer keeps a handle of its own.
    with connected, connected.dup() as handle:
        timer = threading.Timer(seconds, _cut, [handle])
        timer.start()
        try:
            yield connected
        finally:
            timer.cancel()


def _connect(addresses: list[str], port: int) -> socket.socket:
    for address in addresses:
        with suppress(OSError):
            return socket.create_connection((address, port), CONNECT_SECONDS)
    raise OSError("No address of the host took the connection.")


def _cut(handle: socket.socket) -> None:
    with suppress(OSError):
        handle.shutdown(socket.SHUT_RDWR)
