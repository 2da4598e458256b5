"""Servers that TeamUp itself starts on loopback. Their ports change, so each is known by a fixed name."""

from collections.abc import Callable

# By host name, a function that starts the server if need be, and gives its port. Any organization can
# reach these, so they must hold nothing. The names end in .invalid, which no real host does.
OWN_SERVERS: dict[str, Callable[[], int]] = {}
