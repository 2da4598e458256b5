from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from assembler.providers.models import ModelConnection
from governance.proposals.models import Decision, Proposal
from governance.reviews.always_allow import PROSE_ARGUMENTS
from skills.library.models import Skill, SkillVersion
from teamup.ground.models import TenantModel, VerbatimJSONField
from teamup.ground.web.links import org_url
from teamup.teams.models import Seat

# Edit distances. Two tries of one model differ in wording, so only a large change is one.
LEAST_DISTANCE_OF_A_NEW_TRY = 0.2
MOST_DISTANCE_OF_THE_SAME_WORK = 0.7


class Embeddings(TenantModel):
    """The organization's choice of an embedding model. Without this row, recall goes by words."""

    connection = models.ForeignKey(ModelConnection, models.CASCADE, related_name="+")
    least_similarity = models.FloatField(
        default=0.3,
        validators=[MinValueValidator(0), MaxValueValidator(1)],
        help_text="The cosine below which a memory is left out. What suits depends on the model.",
    )

    class Meta:
        verbose_name_plural = "embeddings"
        constraints = [models.UniqueConstraint(fields=["organization"], name="one_embedding_model")]


class Example(TenantModel):
    """A reviewed proposal that every rehearsal of its seat or its skill is tried on."""

    proposal = models.OneToOneField(Proposal, models.CASCADE, related_name="+")
    task = models.TextField(help_text="What the agent was told, which outlives its conversation.")
    kept_by = models.CharField(max_length=254)


class Rehearsal(TenantModel):
    skill_version = models.ForeignKey(SkillVersion, models.CASCADE, null=True, related_name="+")
    seat = models.ForeignKey(Seat, models.CASCADE, null=True, related_name="+")
    connection = models.ForeignKey(ModelConnection, models.CASCADE, null=True, related_name="+")
    asked_by = models.CharField(max_length=254)
    finished_at = models.DateTimeField(null=True)

    def get_absolute_url(self) -> str:
        return org_url("rehearsal", self.pk)


class Trial(TenantModel):
    """One piece of past work, done again."""

    rehearsal = models.ForeignKey(Rehearsal, models.CASCADE, related_name="trials")
    proposal = models.ForeignKey(Proposal, models.CASCADE, related_name="+")
    task = models.TextField()
    is_example = models.BooleanField()
    is_done = models.BooleanField(default=False)
    action = models.CharField(max_length=128, blank=True)
    arguments = VerbatimJSONField(null=True)
    distance = models.FloatField(
        null=True, help_text="From what was approved. For what was turned down, from that."
    )
    tokens = models.PositiveIntegerField(default=0)
    cost = models.DecimalField(
        max_digits=18, decimal_places=9, null=True, help_text="Empty if a call had no known price."
    )
    error = models.CharField(max_length=400, blank=True)

    class Meta:
        ordering = ("id",)

    @property
    def was_approved(self) -> bool:
        return self.proposal.decision in (Decision.APPROVED, Decision.EDITED)

    @property
    def old_arguments(self) -> Any:
        return self.proposal.original_arguments if self.proposal.was_edited else self.proposal.arguments

    @property
    def is_repeat(self) -> bool:
        """Of a call that was turned down, which is a failure."""
        return not self.was_approved and self._does_the_same(LEAST_DISTANCE_OF_A_NEW_TRY)

    @property
    def is_closer(self) -> bool:
        """For work that was corrected."""
        if self.distance is None:
            return False
        return self.distance < (self.proposal.edit_distance or 0) if self.was_approved else not self.is_repeat

    @property
    def is_worse(self) -> bool:
        """For work that was approved untouched."""
        return not self._does_the_same(MOST_DISTANCE_OF_THE_SAME_WORK)

    def _does_the_same(self, most_distance: float) -> bool:
        """Another amount or another order is other work, however few characters differ."""
        if self.arguments is None or self.distance is None or self.action != self.proposal.action:
            return False
        old = self.old_arguments
        facts = (old.keys() | self.arguments.keys()) - PROSE_ARGUMENTS
        return self.distance <= most_distance and all(
            old.get(name) == self.arguments.get(name) for name in facts
        )


class SkillOffer(TenantModel):
    """New instructions that a model drafted from corrections. They become a version only when an admin accepts."""

    class Status(models.TextChoices):
        DRAFTING = "drafting"
        REHEARSING = "rehearsing"
        OFFERED = "offered"
        ACCEPTED = "accepted"
        DROPPED = "dropped"

    OPEN = (Status.DRAFTING, Status.REHEARSING, Status.OFFERED)

    skill = models.ForeignKey(Skill, models.CASCADE, related_name="+")
    base = models.ForeignKey(SkillVersion, models.CASCADE, related_name="+")
    status = models.CharField(max_length=10, choices=Status, default=Status.DRAFTING)
    body = models.TextField(blank=True)
    changes = models.JSONField(
        default=list, blank=True, help_text="Each one's summary, with its proposals' and lessons' ids."
    )
    rehearsal = models.OneToOneField(Rehearsal, models.SET_NULL, null=True, related_name="+")
    reason = models.CharField(max_length=300, blank=True, help_text="How it did, or why it was dropped.")

    @property
    def is_open(self) -> bool:
        return self.status in self.OPEN

    @property
    def lesson_ids(self) -> list[str]:
        return [key for change in self.changes for key in change["lessons"]]
