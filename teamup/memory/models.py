from django.db import models

from teamup.ground.models import TenantModel
from teamup.ground.web.links import org_url
from teamup.memory.audiences import AUDIENCE_FIELDS, Audience, audience_of
from teamup.teams.models import Seat, Team

MAX_MEMORY_LENGTH = 4000
# Once may be chance.
NOT_WORKING_FROM = 2


class Memory(TenantModel):
    class Kind(models.TextChoices):
        DECISION = "decision"
        FACT = "fact"
        LESSON = "lesson"

    class Scope(models.TextChoices):
        """Which prompts a lesson is for. One that is pinned or shared is for every seat, whatever this says."""

        SIMILAR = "similar", "Similar cards"
        SEAT = "seat", "Always, for this seat"
        TEAM = "team", "Always, for the team"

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
    card_id = models.UUIDField(
        null=True, editable=False, help_text="Of a kept answer, which is erased with it."
    )

    # For a lesson.
    scope = models.CharField(max_length=10, choices=Scope, default=Scope.SIMILAR)
    seat = models.ForeignKey(
        Seat, models.SET_NULL, null=True, blank=True, related_name="+", help_text="Whose work it came from."
    )
    skill = models.CharField(
        max_length=64, blank=True, help_text="That work's. Seats with the same are related."
    )
    is_for_any_seat = models.BooleanField(
        default=True, help_text="On similar cards. Otherwise only its seat and related ones recall it."
    )
    came_back = models.PositiveIntegerField(
        default=0,
        help_text="How often later work needed the same correction, since its wording or scope changed.",
    )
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
            models.Index(fields=["team"], name="memory_standing", condition=~models.Q(scope="similar")),
        ]

    def __str__(self) -> str:
        return self.text[:80]

    def get_absolute_url(self) -> str:
        return org_url("memory", self.pk)

    @property
    def is_standing(self) -> bool:
        return self.scope != self.Scope.SIMILAR

    @property
    def is_not_working(self) -> bool:
        return self.came_back >= NOT_WORKING_FROM and not self.is_retired

    @property
    def scope_choices(self) -> list[tuple[str, str]]:
        """One that came from no seat's work, or whose seat is gone, can't be made to stand for one."""
        has_seat = self.seat_id or self.scope == self.Scope.SEAT
        return [(value, label) for value, label in self.Scope.choices if has_seat or value != self.Scope.SEAT]

    @property
    def audience(self) -> Audience:
        return audience_of(*(getattr(self, name) for name in AUDIENCE_FIELDS))


class MemoryVector(TenantModel):
    memory = models.OneToOneField(Memory, models.CASCADE, related_name="vector")
    space = models.CharField(
        max_length=64, help_text="Names the model that made it. Only its own vectors compare."
    )
    numbers = models.BinaryField(help_text="32-bit floats, little-endian, scaled to length 1.")
