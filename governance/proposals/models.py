import re

from django.db import models

from governance.actions.registry import Risk, find_action
from governance.gate.verdicts import Effect
from teamup.board.models import WorkItem
from teamup.ground.models import TenantModel, VerbatimJSONField
from teamup.ground.text import one_line
from teamup.teams.models import Seat, Team

INBOX_KIND = "proposal"


class Status(models.TextChoices):
    HELD = "held"
    APPROVED = "approved"
    EXECUTED = "executed"
    FAILED = "failed"
    DENIED = "denied"
    REJECTED = "rejected"
    SKIPPED = "skipped"
    WITHDRAWN = "withdrawn"


class Sequel(models.TextChoices):
    OPEN = "open"
    DONE = "done"
    FAILED = "failed"


UNSETTLED = (Status.HELD, Status.APPROVED)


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
        },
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
    batch = models.PositiveIntegerField(help_text="A source's proposals in one batch execute in order.")
    origin = models.JSONField()
    action = models.CharField(max_length=128)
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
    error = models.TextField(blank=True, help_text="Why it did not take effect.")

    class Meta:
        indexes = [
            models.Index(fields=["source", "batch"], name="proposal_batch"),
            models.Index(fields=["organization", "status", "id"], name="proposal_order"),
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
    def verb(self) -> str:
        action = find_action(self.action)
        return action.verb if action else f"use {self.action}"

    @property
    def gist(self) -> str:
        """Enough of the arguments to tell this proposal from similar ones."""
        values = [value for name, value in self.arguments.items() if name != "work_item"]
        text = " · ".join(
            ", ".join(map(str, one)) if isinstance(one, list) else str(one)[:300] for one in values
        )
        return one_line(re.sub(r"^#+ |(?<= )#+ |\*\*", "", text, flags=re.MULTILINE), 200)
