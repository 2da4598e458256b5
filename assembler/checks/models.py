from django.core.validators import MaxValueValidator
from django.db import models

from assembler.providers.models import ModelConnection
from teamup.ground.models import TenantModel
from teamup.ground.web.links import org_url
from teamup.teams.models import Seat

MAX_INSTRUCTIONS_LENGTH = 50_000
MAX_ROUNDS = 5


class Check(TenantModel):
    """A second model's opinion of a seat's changes, of an action's, or of one seat's use of one action."""

    name = models.CharField(max_length=100)
    seat = models.ForeignKey(Seat, models.CASCADE, null=True, blank=True, related_name="+")
    action = models.CharField(max_length=128, blank=True, help_text="Empty: each of the seat's changes.")
    # Without one it fails, and so holds what it would have checked.
    model_connection = models.ForeignKey(ModelConnection, models.SET_NULL, null=True, related_name="+")
    instructions = models.TextField(
        max_length=MAX_INSTRUCTIONS_LENGTH, help_text="What to check, such as a policy."
    )
    rounds = models.PositiveIntegerField(
        default=2,
        validators=[MaxValueValidator(MAX_ROUNDS)],
        help_text="How often it may send one piece of work back. After that, it flags.",
    )

    class Meta:
        ordering = ("id",)

    def get_absolute_url(self) -> str:
        return org_url("check", self.pk)
