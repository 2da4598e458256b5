from django.db import models

from governance.proposals.models import MAX_NOTE_LENGTH, Decision, Proposal
from teamup.ground.models import TenantModel, User, VerbatimJSONField
from teamup.memory.models import Memory


class LessonScope(models.TextChoices):
    """What a decision should teach. Without one, a correction teaches, and a plain approval does not."""

    SIMILAR = "similar", "A lesson for similar cards"
    SEAT = "seat", "A lesson that always stands for this seat"
    TEAM = "team", "A lesson that always stands for the team"
    NONE = "none", "No lesson"


# For the pages. Their note asks what should change next time, so it teaches even with a plain approval.
# Its wording settles its scope, which the decision bar can then change.
AS_WORDED = "as_worded"


class Review(TenantModel):
    proposal = models.ForeignKey(Proposal, models.CASCADE, related_name="reviews")
    reviewer = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    reviewer_name = models.CharField(max_length=254)
    decision = models.CharField(max_length=10, choices=Decision)
    note = models.TextField(max_length=MAX_NOTE_LENGTH, blank=True)
    fingerprint = models.CharField(
        max_length=64, help_text="Of what the reviewer decided on, after any edit."
    )
    arguments = VerbatimJSONField(null=True, blank=True, help_text="The edit, if there was one.")
    lesson = models.ForeignKey(Memory, models.SET_NULL, null=True, related_name="reviews")
    taught = models.UUIDField(null=True, help_text="The lesson that it made, even after that is deleted.")
    is_repeat = models.BooleanField(default=False, help_text="Its lesson was there already.")
    bulk_id = models.UUIDField(
        null=True, db_index=True, help_text="Shared by the reviews that one bulk decision made."
    )
    is_undone = models.BooleanField(default=False)

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return f"{self.reviewer_name} {self.decision} {self.proposal_id}"
