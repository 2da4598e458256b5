from typing import ClassVar, Self

from django.db import models
from django.utils import timezone

from teamup.ground.models.accounts import Organization
from teamup.ground.models.base import Row


class Job(Row):
    """Background work that is not done yet. A finished job is deleted."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        SET_ASIDE = "set_aside"

    organization = models.ForeignKey(Organization, models.CASCADE, null=True, related_name="+")
    kind = models.CharField(max_length=60)
    payload = models.JSONField(default=dict)
    status = models.CharField(max_length=12, choices=Status, default=Status.QUEUED)
    due_at = models.DateTimeField(
        default=timezone.now, help_text="When it may be claimed; while it runs, when its lease ends."
    )
    fence = models.PositiveIntegerField(default=0, help_text="Rises with every claim.")
    attempts = models.PositiveIntegerField(default=0)
    last_error = models.CharField(max_length=200, blank=True)

    objects: ClassVar[models.Manager[Self]] = models.Manager()

    class Meta:
        base_manager_name = "objects"
        indexes = [models.Index(fields=["due_at"], name="job_due", condition=~models.Q(status="set_aside"))]

    def __str__(self) -> str:
        return f"{self.kind} {self.pk}"


class Worker(Row):
    name = models.CharField(max_length=200, unique=True)
    seen_at = models.DateTimeField()
