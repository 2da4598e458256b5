"""The state of the whole installation, for the metrics and for Django admin. Callers are in the operator scope."""

from datetime import timedelta
from typing import Any

from django.db.models import Count, Min, Q, QuerySet, Sum
from django.utils import timezone

from assembler.budgets.models import Charge
from teamup.ground.db.shared_clock import database_now
from teamup.ground.models import Job

# Due for this long with no worker taking it.
STUCK_AFTER = timedelta(minutes=5)
USAGE_DAYS = 30


def queue_health() -> list[dict[str, Any]]:
    """For each kind of job. Those of suspended organizations are not waiting for a worker."""
    now = database_now()
    due = Q(due_at__lte=now) & ~Q(status=Job.Status.SET_ASIDE)
    counted = (
        _live_jobs()
        .values("kind")
        .order_by("kind")
        .annotate(
            due=Count("pk", filter=due),
            running=Count("pk", filter=Q(status=Job.Status.RUNNING, due_at__gt=now)),
            scheduled=Count("pk", filter=Q(status=Job.Status.QUEUED, due_at__gt=now)),
            set_aside=Count("pk", filter=Q(status=Job.Status.SET_ASIDE)),
            oldest=Min("due_at", filter=due),
        )
    )
    return [{**row, "age": (now - (row["oldest"] or now)).total_seconds()} for row in counted]


def stuck_jobs() -> QuerySet[Job]:
    return _live_jobs().filter(Q(status=Job.Status.SET_ASIDE) | Q(due_at__lt=database_now() - STUCK_AFTER))


def usage_by_organization() -> QuerySet[Any, Any]:
    return (
        Charge.objects.filter(created_at__gte=timezone.now() - timedelta(days=USAGE_DAYS))
        .values("organization", "organization__name", "organization__suspension")
        .annotate(calls=Count("pk"), tokens=Sum("input_tokens") + Sum("output_tokens"), usd=Sum("cost"))
        .order_by("-tokens")
    )


def _live_jobs() -> QuerySet[Job]:
    return Job.objects.filter(Q(organization=None) | Q(organization__suspension=""))
