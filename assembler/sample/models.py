from django.db import models

from teamup.ground.models import TenantModel, User
from teamup.teams.models import Seat


class SampleCompany(TenantModel):
    """Marks its organization as a sample."""

    opened_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    stages_done = models.PositiveSmallIntegerField(default=0)
    ready_at = models.DateTimeField(null=True)
    saw_lesson_used = models.BooleanField(default=False)
    refund_seat = models.ForeignKey(Seat, models.SET_NULL, null=True, related_name="+")
    history_steps_done = models.PositiveSmallIntegerField(
        null=True, help_text="Empty in a sample that has no support desk."
    )

    class Meta:
        verbose_name_plural = "sample companies"
        constraints = [models.UniqueConstraint(fields=["organization"], name="sample_once")]
