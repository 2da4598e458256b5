"""What a seat runs on now: the hash of its model, instructions and skill versions.

An earned rule holds for one such hash. Agents live above the gate, so their package registers the answer.
"""

from collections.abc import Callable

from teamup.teams.models import Seat

ConfigurationOf = Callable[[Seat], str | None]
# By what fills the seat. An outside agent tells us nothing of itself, so its configuration never changes.
configuration_sources: dict[str, ConfigurationOf] = {Seat.Filler.OUTSIDE: lambda seat: ""}


def present_configuration(seat: Seat) -> str | None:
    """None if the seat can propose nothing."""
    source = configuration_sources.get(seat.filler)
    return source(seat) if source else None
