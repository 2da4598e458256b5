from django.db import models

from teamup.ground.models import TenantModel, User


class SampleCompany(TenantModel):
    """Marks its organization as a sample."""

    opened_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    stages_done = models.PositiveSmallIntegerField(default=0)
    ready_at = models.DateTimeField(null=True)
    saw_lesson_used = models.BooleanField(default=False)

    class Meta:
        verbose_name_plural = "sample companies"
        constraints = [models.UniqueConstraint(fields=["organization"], name="sample_once")]
