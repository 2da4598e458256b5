from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from assembler.providers.models import ModelConnection
from teamup.ground.models import TenantModel
from teamup.teams.models import Seat

MAX_INSTRUCTIONS_LENGTH = 50_000
MAX_SKILLS = 50
MAX_PIPELINE_STEPS = 10


def _between(least: int, most: int) -> list[Any]:
    return [MinValueValidator(least), MaxValueValidator(most)]


class Agent(TenantModel):
    seat = models.OneToOneField(Seat, models.CASCADE, related_name="agent")
    instructions = models.TextField(max_length=MAX_INSTRUCTIONS_LENGTH, blank=True)
    skills = models.JSONField(
        default=list, blank=True, help_text="Keys, in order. The first is the primary skill."
    )
    pinned_skills = models.JSONField(
        default=dict, blank=True, help_text="A version's number by key. The others follow the latest."
    )
    model_connection = models.ForeignKey(ModelConnection, models.SET_NULL, null=True, related_name="+")
    fallback_connection = models.ForeignKey(
        ModelConnection, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    summary_connection = models.ForeignKey(
        ModelConnection, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    max_steps = models.PositiveIntegerField(
        default=20, validators=_between(1, 500), help_text="Model calls in one run."
    )
    max_tokens = models.PositiveIntegerField(
        default=1_000_000, validators=_between(1, 10**9), help_text="In and out, in one run."
    )
    max_seconds = models.PositiveIntegerField(
        default=1800,
        validators=_between(1, 86_400),
        help_text="Seconds in model calls. Waiting is not counted.",
    )
    compact_after_turns = models.PositiveIntegerField(
        default=40, validators=_between(2, 1000), help_text="Turns before older ones are summarized."
    )
    compact_overlap = models.PositiveIntegerField(
        default=2, validators=_between(0, 100), help_text="Summarized turns that are still shown whole."
    )

    def __str__(self) -> str:
        return self.seat.name

    @property
    def actions(self) -> list[str]:
        """Kept on the seat, where the gate can read them."""
        return self.seat.actions

    @property
    def delegates(self) -> list[Seat]:
        return (
            [allowed.seat for allowed in self.delegations.all()] if self.pk and not self._state.adding else []
        )


class Delegation(TenantModel):
    """An admin lets this agent delegate to that seat."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="delegations")
    seat = models.ForeignKey(Seat, models.CASCADE, related_name="+")

    class Meta:
        ordering = ("id",)
        constraints = [models.UniqueConstraint(fields=["agent", "seat"], name="delegation_once")]


class PipelineStep(TenantModel):
    pipeline = models.ForeignKey(Seat, models.CASCADE, related_name="pipeline_steps")
    position = models.PositiveIntegerField()
    # A deleted seat leaves its step behind, so that the pipeline stops there and never skips it unnoticed.
    seat = models.ForeignKey(Seat, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ("position",)

    @property
    def name(self) -> str:
        return self.seat.name if self.seat else "A deleted seat"
