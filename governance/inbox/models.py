from django.core.validators import MaxValueValidator
from django.db import models
from django.utils import timezone

from teamup.board.models import WorkItem
from teamup.ground.live.changes import Topic
from teamup.ground.models import TenantModel, User
from teamup.ground.web.links import org_url
from teamup.members.models import Membership
from teamup.teams.models import Seat, Team


class Occasion(models.TextChoices):
    """Why people are told of an item."""

    OPENED = "opened", "New"
    REMINDER = "reminder", "Still waiting"
    ESCALATED = "escalated", "About to expire"
    NEEDS_MORE = "needs_more", "Needs another approval"
    WEEKLY = "weekly", "The week's figures"


# What a person did to close an item, by its outcome. Others read well enough as "decided this: dismissed".
_WHAT_THEY_DID = {
    "approved": "approved this",
    "edited": "approved this, with an edit",
    "rejected": "rejected this",
    "sent_back": "sent this back",
    "answered": "answered this",
    "happened": "reconciled this: it happened",
    "did_not_happen": "reconciled this: it did not happen",
    "retried": "tried this again",
    "fine": "found this fine",
    "wrong": "found this wrong",
}


class InboxItem(TenantModel):
    """Anything that needs a person. Its kind knows what `subject_id` points at, and how to show it."""

    live_topic = Topic.INBOX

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
    headline = models.CharField(max_length=300, blank=True, help_text="A proposal's effect, in words.")
    quotes_lookups = models.BooleanField(default=False, help_text="Its headline is for reviewers alone.")
    turn = models.CharField(max_length=120, blank=True, help_text="Shared by the steps of one turn.")
    summary = models.CharField(max_length=300, blank=True)
    reason = models.CharField(max_length=300, blank=True)
    approvers = models.JSONField(
        default=list, help_text="The ids of the members that rules name to approve it."
    )
    warning = models.CharField(max_length=300, blank=True, help_text="What to check before deciding.")
    seat = models.ForeignKey(Seat, models.SET_NULL, null=True, related_name="+")
    risk = models.CharField(max_length=12, blank=True)
    group = models.CharField(
        max_length=170, blank=True, help_text="Items of one group can be decided together."
    )
    done_by = models.TextField(
        blank=True, help_text="The people who have done their part, while it waits for others."
    )
    claimed_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    claimed_until = models.DateTimeField(null=True)
    due_at = models.DateTimeField(null=True)
    told = models.CharField(
        max_length=10, choices=Occasion, blank=True, help_text="The latest notification about it."
    )

    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    outcome = models.CharField(max_length=30, blank=True)
    closed_by = models.CharField(max_length=254, blank=True)
    closed_at = models.DateTimeField(null=True)

    # Set by a list, for its row.
    lead = ""
    is_later_step = False

    class Meta:
        indexes = [
            models.Index(fields=["organization", "status", "id"], name="inbox_order"),
            models.Index(
                fields=["organization", "created_at", "id"],
                name="inbox_waiting",
                condition=models.Q(status="open"),
            ),
            models.Index(
                fields=["organization", "closed_at", "id"],
                name="inbox_decided",
                condition=models.Q(status="closed"),
            ),
        ]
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
    def claimant(self) -> User | None:
        return self.claimed_by if self.claimed_until and self.claimed_until > timezone.now() else None

    @property
    def outcome_words(self) -> str:
        return self.outcome.replace("_", " ").capitalize()

    @property
    def already_closed(self) -> str:
        """For someone whose decision came too late."""
        outcome = self.outcome_words.lower()
        if not self.closed_by:
            return f"This is no longer waiting for anyone: {outcome}."
        return f"{self.closed_by} has already {_WHAT_THEY_DID.get(self.outcome, f'decided this: {outcome}')}."

    @property
    def row_template(self) -> str:
        return f"inbox/kinds/{self.kind}.html#row"


class DonePart(TenantModel):
    """A person has given their approval, so the item waits only for others."""

    item = models.ForeignKey(InboxItem, models.CASCADE, related_name="done_parts", db_index=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "user"], name="part_done_once")]


class Channel(TenantModel):
    """A place that is told of inbox items."""

    class Kind(models.TextChoices):
        SLACK = "slack", "Slack"
        WEBHOOK = "webhook", "Signed webhook"

    name = models.CharField(max_length=100)
    kind = models.CharField(max_length=10, choices=Kind)
    team = models.ForeignKey(
        Team, models.CASCADE, null=True, blank=True, related_name="+", help_text="Empty: everything."
    )
    host = models.CharField(max_length=255, editable=False)
    encrypted_url = models.TextField(editable=False)
    encrypted_secret = models.TextField(blank=True, editable=False)
    is_enabled = models.BooleanField(default=True)

    # A webhook's signing secret, known only to the call that made it.
    secret = ""


class Preference(TenantModel):
    class Mail(models.TextChoices):
        EACH = "each", "For each item: As it arrives, and again if it still waits."
        HOURLY = "hourly", "An hourly digest: One e-mail with all that waits."
        DAILY = "daily", "A daily digest: One e-mail, at the hour below."
        OFF = "off", "Never: I look at the inbox myself."

    member = models.OneToOneField(Membership, models.CASCADE, related_name="+")
    mail = models.CharField(max_length=10, choices=Mail, default=Mail.EACH)
    digest_hour = models.PositiveIntegerField(
        default=8, validators=[MaxValueValidator(23)], help_text="In UTC."
    )


class Notification(TenantModel):
    """One message to one channel or person."""

    class Status(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed"

    TRANSITIONS = {Status.PENDING: {Status.SENT, Status.FAILED}, Status.FAILED: {Status.PENDING}}

    channel = models.ForeignKey(Channel, models.CASCADE, null=True, related_name="+")
    member = models.ForeignKey(Membership, models.CASCADE, null=True, related_name="+")
    item = models.ForeignKey(
        InboxItem, models.CASCADE, null=True, related_name="+", help_text="Empty for a digest."
    )
    news = models.CharField(max_length=10, choices=Occasion, blank=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    job_id = models.UUIDField(null=True, help_text="The one job that may send it.")
    attempts = models.PositiveIntegerField(default=0)
    error = models.CharField(max_length=300, blank=True)

    def __str__(self) -> str:
        return f"To {self.channel or self.member}"
