from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from assembler.providers.models import ModelConnection
from governance.proposals.models import Decision, Proposal
from skills.library.models import SkillVersion
from teamup.ground.models import TenantModel, VerbatimJSONField
from teamup.ground.web.links import org_url
from teamup.teams.models import Seat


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
