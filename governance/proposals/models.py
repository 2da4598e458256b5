import re

from django.db import models

from governance.actions.registry import Risk
from governance.gate.models import Effect
from teamup.board.models import WorkItem
from teamup.ground.models import TenantModel, VerbatimJSONField
from teamup.ground.text import one_line
from teamup.teams.models import Seat, Team

INBOX_KIND = "proposal"
UNKNOWN_KIND = "unknown_outcome"
FAILURE_KIND = "failure"
CONSENT_KIND = "consent"
TOOL_KIND = "tool_changed"
MAX_NOTE_LENGTH = 2000


class Status(models.TextChoices):
    HELD = "held"
    APPROVED = "approved"
    EXECUTING = "executing"
    EXECUTED = "executed"
    FAILED = "failed"
    DENIED = "denied"
    REJECTED = "rejected"
    SKIPPED = "skipped"
    WITHDRAWN = "withdrawn"
    UNCONFIRMED = "unconfirmed"
    RECONCILED = "reconciled"


class Finding(models.TextChoices):
    HAPPENED = "happened", "It happened"
    DID_NOT_HAPPEN = "did_not_happen", "It did not happen"


class Waits(models.TextChoices):
    """What keeps an approved proposal from starting."""

    STOP = "stop", "Stopped by an admin"
    CONSENT = "consent", "Waiting for consent"


class Sequel(models.TextChoices):
    OPEN = "open"
    DONE = "done"
    FAILED = "failed"


NOT_STARTED = (Status.HELD, Status.APPROVED)
UNSETTLED = (*NOT_STARTED, Status.EXECUTING)


class Proposal(TenantModel):
    TRANSITIONS = {
        Status.HELD: {Status.APPROVED, Status.REJECTED, Status.WITHDRAWN},
        Status.APPROVED: {
            Status.EXECUTED,
            Status.FAILED,
            Status.DENIED,
            Status.SKIPPED,
            Status.HELD,
            Status.WITHDRAWN,
            Status.EXECUTING,
            Status.UNCONFIRMED,
        },
        # Back to approved after a request that is certain to have changed nothing, or is safe to repeat.
        Status.EXECUTING: {Status.EXECUTED, Status.FAILED, Status.UNCONFIRMED, Status.APPROVED},
        Status.UNCONFIRMED: {Status.RECONCILED},
        Status.RECONCILED: {Status.UNCONFIRMED},
    }

    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    seat = models.ForeignKey(Seat, models.SET_NULL, null=True, related_name="+")
    seat_name = models.CharField(max_length=100)
    work_item = models.ForeignKey(
        WorkItem, models.SET_NULL, null=True, related_name="+", help_text="What was asked."
    )
    target = models.ForeignKey(
        WorkItem, models.SET_NULL, null=True, related_name="+", help_text="What it acts on."
    )
    source = models.CharField(max_length=80, help_text="Who proposed it. Also the name of its journal chain.")
    batch = models.CharField(max_length=36, help_text="A source's proposals in one batch execute in order.")
    origin = models.JSONField()
    action = models.CharField(max_length=128)
    verb = models.CharField(max_length=200, help_text="The action, for people.")
    risk = models.CharField(max_length=12, choices=Risk)
    arguments = VerbatimJSONField()
    destination = models.JSONField()
    fingerprint = models.CharField(max_length=64)
    original_arguments = VerbatimJSONField(null=True, help_text="As proposed, if a reviewer edited them.")
    original_fingerprint = models.CharField(max_length=64)
    verdict = models.CharField(max_length=5, choices=Effect)
    reason = models.CharField(max_length=300)
    status = models.CharField(max_length=12, choices=Status)
    decided_by = models.CharField(max_length=254, blank=True, help_text="Empty if no person did.")
    note = models.TextField(blank=True, help_text="The deciding reviewer's note.")
    result = VerbatimJSONField(null=True)
    sequel = models.CharField(
        max_length=6, choices=Sequel, blank=True, help_text="How what it started stands."
    )
    brought_outside_text = models.BooleanField(default=False, help_text="In its result.")
    error = models.TextField(blank=True, help_text="Why it did not take effect, or why that is not known.")
    waits = models.CharField(max_length=10, choices=Waits, blank=True)
    settled_at = models.DateTimeField(null=True)

    # For an outside action.
    job_id = models.UUIDField(null=True, help_text="The one job that may send it.")
    tries = models.PositiveIntegerField(default=0)
    is_in_doubt = models.BooleanField(default=False, help_text="An earlier try may have taken effect.")
    retry_of = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    finding = models.CharField(max_length=15, choices=Finding, blank=True)
    finding_note = models.TextField(max_length=MAX_NOTE_LENGTH, blank=True)
    found_by = models.CharField(max_length=254, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["source", "batch"], name="proposal_batch"),
            models.Index(fields=["organization", "status", "id"], name="proposal_order"),
            models.Index(fields=["source", "fingerprint"], name="proposal_repeats"),
        ]

    def __str__(self) -> str:
        return f"{self.seat_name}: {self.action}"

    @property
    def is_settled(self) -> bool:
        return self.status not in UNSETTLED

    @property
    def was_edited(self) -> bool:
        return self.original_arguments is not None

    @property
    def is_outside(self) -> bool:
        return "connector" in self.destination

    @property
    def needs_person(self) -> bool:
        return self.status == Status.HELD or (self.status == Status.APPROVED and bool(self.waits))

    @property
    def gist(self) -> str:
        """Enough of the arguments to tell this proposal from similar ones."""
        values = [value for name, value in self.arguments.items() if name != "work_item"]
        text = " · ".join(
            ", ".join(map(str, one)) if isinstance(one, list) else str(one)[:300] for one in values
        )
        if self.destination.get("kind") == "slack":
            text = f"{self.destination['target']} · {text}"
        return one_line(re.sub(r"^#+ |(?<= )#+ |\*\*", "", text, flags=re.MULTILINE), 200)


class Dispatch(TenantModel):
    """One request that may have left. It is written with the start record, and completed with the finish."""

    proposal = models.ForeignKey(Proposal, models.CASCADE, related_name="dispatches")
    number = models.PositiveIntegerField()
    method = models.CharField(max_length=10)
    url = models.TextField()
    request_hash = models.CharField(max_length=64)
    request_size = models.PositiveIntegerField()

    finished_at = models.DateTimeField(null=True)
    ending = models.CharField(max_length=12, blank=True)
    message = models.CharField(max_length=400, blank=True)
    status = models.PositiveIntegerField(null=True)
    response_hash = models.CharField(max_length=64, blank=True)
    response_size = models.PositiveIntegerField(null=True)
    is_late = models.BooleanField(default=False, help_text="Its worker had been given up for dead.")
    receipt = models.CharField(max_length=64, blank=True, help_text="The hash of the finish's journal entry.")

    class Meta:
        ordering = ("number",)
        verbose_name_plural = "dispatches"
        constraints = [models.UniqueConstraint(fields=["proposal", "number"], name="dispatch_once")]

    def __str__(self) -> str:
        return f"{self.method} {self.url[:80]}"
