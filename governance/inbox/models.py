from django.db import models

from teamup.board.models import WorkItem
from teamup.ground.models import TenantModel, User
from teamup.ground.web.links import org_url
from teamup.teams.models import Team


class InboxItem(TenantModel):
    """Anything that needs a person. Its kind knows what `subject_id` points at, and how to show it."""

    class Status(models.TextChoices):
        OPEN = "open"
        CLOSED = "closed"

    kind = models.CharField(max_length=30)
    subject_id = models.UUIDField(db_index=True)
    team = models.ForeignKey(
        Team, models.CASCADE, null=True, related_name="+", help_text="Empty: for the admins."
    )
    work_item = models.ForeignKey(WorkItem, models.SET_NULL, null=True, related_name="+")
    also_for = models.ForeignKey(
        User, models.SET_NULL, null=True, related_name="+", help_text="Besides the reviewers."
    )
    title = models.CharField(max_length=300)
    summary = models.CharField(max_length=300, blank=True)
    reason = models.CharField(max_length=300, blank=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    outcome = models.CharField(max_length=30, blank=True)
    closed_by = models.CharField(max_length=254, blank=True)
    closed_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["organization", "status", "id"], name="inbox_order")]
        constraints = [
            models.UniqueConstraint(
                fields=["kind", "subject_id"], condition=models.Q(status="open"), name="asked_once"
            )
        ]

    def get_absolute_url(self) -> str:
        return org_url("inbox_item", self.pk)

    @property
    def is_open(self) -> bool:
        return self.status == self.Status.OPEN

    @property
    def outcome_words(self) -> str:
        return self.outcome.replace("_", " ").capitalize()

    @property
    def row_template(self) -> str:
        return f"inbox/kinds/{self.kind}.html#row"
