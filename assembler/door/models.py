from django.db import models

from assembler.runs.models import Run
from teamup.ground.models import TenantModel


class OpenAIDoor(TenantModel):
    """An organization without a row has its door open."""

    is_open = models.BooleanField()

    class Meta:
        verbose_name = "OpenAI door"
        constraints = [models.UniqueConstraint(fields=["organization"], name="one_door")]


class DoorResponse(TenantModel):
    """What an OpenAI client set on a response, to be given back with it."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="response")
    echo = models.JSONField()

    class Meta:
        verbose_name = "OpenAI response"
