from django.db import models

from teamup.ground.models import TenantModel


class Verification(TenantModel):
    """One check of the whole journal, as the database has it."""

    asked_by = models.CharField(max_length=254)
    total = models.PositiveBigIntegerField()
    checked = models.PositiveBigIntegerField(default=0)
    problem = models.TextField(blank=True)
    finished_at = models.DateTimeField(null=True)

    @property
    def percent(self) -> int:
        return min(100 * self.checked // max(self.total, 1), 100)
