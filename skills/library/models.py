from django.db import models

from teamup.ground.models import TenantModel
from teamup.ground.web.links import org_url


class Skill(TenantModel):
    key = models.CharField(max_length=64)
    latest = models.ForeignKey("SkillVersion", models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["organization", "key"], name="skill_key_once")]

    def __str__(self) -> str:
        return self.key

    def get_absolute_url(self) -> str:
        return org_url("skill", self.pk)


class SkillVersion(TenantModel):
    """Never changed once saved, so a run's trace can point at it."""

    skill = models.ForeignKey(Skill, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    source = models.TextField()
    description = models.TextField()
    body = models.TextField(blank=True)
    action = models.CharField("primary action", max_length=128)
    warnings = models.JSONField(default=list, blank=True)
    author_name = models.CharField(max_length=254)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["skill", "number"], name="skill_version_once")]

    def __str__(self) -> str:
        return f"{self.skill}, version {self.number}"
