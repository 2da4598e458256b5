from dataclasses import dataclass, field
from typing import Any

from teamup.teams.models import Autonomy, Seat, lower_autonomy


@dataclass(frozen=True)
class Origin:
    """Where a proposal comes from. It is all that the gate knows of the run behind it."""

    asked_by: str = ""
    asked_by_name: str = ""
    # Whoever asked first, however many agents have handed the work on since.
    first_asked_by: str = ""
    # The address of the person outside whom the card is for.
    requester: str = ""
    # The most autonomy that it may act with, whatever its seat has.
    ceiling: str = Autonomy.AUTONOMOUS.value
    # What the ceiling is the lowest of: the autonomy of each seat that passed the work down, by its id.
    ceilings: dict[str, str] = field(default_factory=dict)
    read_outside_text: bool = False
    # Each skill's key, with the id of the version that was used.
    skills: dict[str, str] = field(default_factory=dict)
    memories: list[str] = field(default_factory=list)
    # Of the model, the instructions and the skill versions.
    configuration_hash: str = ""

    def passed_down_by(self, seat: Seat) -> dict[str, Any]:
        """The fields that differ for work that this seat hands to another."""
        return {
            "ceiling": lower_autonomy(self.ceiling, seat.autonomy),
            "ceilings": {**(self.ceilings or {"": self.ceiling}), str(seat.pk): seat.autonomy},
        }
