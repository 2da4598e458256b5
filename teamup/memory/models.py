from django.db import models

from teamup.ground.models import TenantModel
from teamup.ground.web.links import org_url
from teamup.teams.models import Team

MAX_MEMORY_LENGTH = 4000


class Memory(TenantModel):
    class Kind(models.TextChoices):
        DECISION = "decision"
        FACT = "fact"
        LESSON = "lesson"

    team = models.ForeignKey(Team, models.CASCADE, related_name="memories")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.FACT)
    text = models.TextField(max_length=MAX_MEMORY_LENGTH)
    example = models.TextField(blank=True, help_text="The correction behind a lesson. It goes into prompts.")
    context = models.TextField(blank=True, help_text="The work that a lesson came from. It is only searched.")
    author_name = models.CharField(max_length=254)
    is_retired = models.BooleanField(default=False)
    revision = models.BigIntegerField(default=0, editable=False)

    # Set on the results of a recall.
    score: float | None = None

    class Meta:
        verbose_name_plural = "memories"
        indexes = [models.Index(fields=["team", "revision"], name="memory_changes")]

    def __str__(self) -> str:
        return self.text[:80]

    def get_absolute_url(self) -> str:
        return org_url("memory", self.pk)
