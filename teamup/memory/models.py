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
    is_pinned = models.BooleanField(default=False, help_text="It is in every prompt.")
    is_shared = models.BooleanField(default=False, help_text="Every team of the organization recalls it.")
    revision = models.BigIntegerField(default=0, editable=False)

    # For a lesson.
    strength = models.PositiveIntegerField(default=1, help_text="How many times its correction was made.")
    first_note = models.TextField(blank=True, help_text="So that a repeat is known after it was reworded.")
    edit_hash = models.CharField(
        max_length=64, blank=True, help_text="Of the words that its edit removed and added."
    )
    has_outside_text = models.BooleanField(
        default=False, help_text="It quotes an agent that had read such text, and no person has reworded it."
    )
    rival = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="It is not used until a person has chosen between them.",
    )

    # Set on the results of a recall.
    score: float | None = None

    class Meta:
        verbose_name_plural = "memories"
        indexes = [
            models.Index(fields=["organization", "revision"], name="memory_changes"),
            models.Index(fields=["organization"], name="memory_shared", condition=models.Q(is_shared=True)),
            models.Index(fields=["organization"], name="memory_pinned", condition=models.Q(is_pinned=True)),
        ]

    def __str__(self) -> str:
        return self.text[:80]

    def get_absolute_url(self) -> str:
        return org_url("memory", self.pk)


class MemoryVector(TenantModel):
    memory = models.OneToOneField(Memory, models.CASCADE, related_name="vector")
    space = models.CharField(
        max_length=64, help_text="Names the model that made it. Only its own vectors compare."
    )
    numbers = models.BinaryField(help_text="32-bit floats, little-endian, scaled to length 1.")
