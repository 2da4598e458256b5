from typing import Any

from teamup.ground.actors import Actor
from teamup.teams.access import visible_seats, visible_teams


class ScopeChoices:
    """The organization, a team or a seat, as one list for a form."""

    def __init__(self, actor: Actor) -> None:
        self.teams = {str(team.pk): team for team in visible_teams(actor).order_by("name")}
        self.seats = {
            str(seat.pk): seat
            for seat in visible_seats(actor).exclude(filler="").order_by("team__name", "name")
        }
        self.choices = [
            ("", "The whole organization"),
            ("Teams", [(key, team.name) for key, team in self.teams.items()]),
            ("Seats", [(key, f"{seat.name} ({seat.team})") for key, seat in self.seats.items()]),
        ]

    def fields_for(self, key: str) -> dict[str, Any]:
        return {"team": self.teams.get(key), "seat": self.seats.get(key)}
