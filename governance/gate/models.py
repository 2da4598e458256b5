from typing import Self

from django.db import models
from django.db.models import Q, QuerySet

from teamup.ground.errors import Invalid
from teamup.ground.models import TenantModel
from teamup.teams.models import Seat, Team


class Effect(models.TextChoices):
    ALLOW = "allow"
    HOLD = "hold"
    DENY = "deny"


class Scoped(TenantModel):
    """For one seat, one team, or with neither the whole organization."""

    team = models.ForeignKey(Team, models.CASCADE, null=True, blank=True, related_name="+")
    seat = models.ForeignKey(Seat, models.CASCADE, null=True, blank=True, related_name="+")

    class Meta:
        abstract = True

    @classmethod
    def over(cls, seat: Seat) -> QuerySet[Self]:
        return cls.objects.filter(Q(seat=seat) | Q(seat=None, team=seat.team_id) | Q(seat=None, team=None))

    @property
    def scope_name(self) -> str:
        return str(self.seat or self.team or "the whole organization")

    def settle_scope(self) -> None:
        """A seat's team is kept too, so that the row is hidden with a private team."""
        if self.seat and self.team and self.seat.team_id != self.team.pk:
            raise Invalid.field("seat", "That seat is on another team.")
        self.team = self.seat.team if self.seat else self.team


class Stop(Scoped):
    """While it exists, nothing starts in its scope. What was approved or queued waits."""

    reason = models.CharField(max_length=300, blank=True)
    stopped_by = models.CharField(max_length=254)

    def __str__(self) -> str:
        return f"Stop of {self.scope_name}"
