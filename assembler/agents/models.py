from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from assembler.providers.models import ModelConnection
from teamup.ground.models import TenantModel
from teamup.teams.models import Seat

MAX_INSTRUCTIONS_LENGTH = 50_000
MAX_SKILLS = 50


class Agent(TenantModel):
    seat = models.OneToOneField(Seat, models.CASCADE, related_name="agent")
    instructions = models.TextField(max_length=MAX_INSTRUCTIONS_LENGTH, blank=True)
    skills = models.JSONField(
        default=list, blank=True, help_text="Keys, in order. The first is the primary skill."
    )
    model_connection = models.ForeignKey(ModelConnection, models.SET_NULL, null=True, related_name="+")
    fallback_connection = models.ForeignKey(
        ModelConnection, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    max_steps = models.PositiveIntegerField(
        default=20,
        validators=[MinValueValidator(1), MaxValueValidator(500)],
        help_text="Model calls in one run.",
    )

    def __str__(self) -> str:
        return self.seat.name

    @property
    def actions(self) -> list[str]:
        """Kept on the seat, where the gate can read them."""
        return self.seat.actions
