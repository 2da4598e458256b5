"""Prometheus metrics. They are counted in the database, so every web process gives the same."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily

from assembler.operations.figures import queue_health
from assembler.providers.models import ModelConnection
from assembler.runs.models import Run, Status
from governance.proposals.models import Proposal
from governance.proposals.models import Status as ProposalStatus
from teamup.ground.jobs.worker import live_workers
from teamup.ground.tenancy import operator_scope


def metrics(request: HttpRequest) -> HttpResponse:
    token = settings.TEAMUP_METRICS_TOKEN
    if not (token and constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {token}")):
        advice = "Send TEAMUP_METRICS_TOKEN as a bearer token.\n"
        return HttpResponse(advice, "text/plain", status=401, headers={"WWW-Authenticate": "Bearer"})
    with operator_scope():
        return HttpResponse(generate_latest(_Installation()), "text/plain; version=0.0.4; charset=utf-8")


class _Installation:
    def collect(self) -> Iterator[GaugeMetricFamily]:
        queue, states = queue_health(), ("due", "running", "scheduled", "set_aside")
        runs = dict(Run.objects.values_list("status").annotate(Count("pk")))
        failing = ModelConnection.objects.filter(failures__gt=0).values_list("provider", "failure_code")
        failed = Run.objects.filter(status=Status.FAILED, finished_at__gt=timezone.now() - timedelta(hours=1))

        def proposals(status: str) -> list[tuple[int]]:
            return [(Proposal.objects.filter(status=status).count(),)]

        yield _gauge("workers", "Workers that are alive.", [(live_workers().count(),)])
        yield _gauge(
            "queue_age_seconds",
            "How long the oldest due job has waited.",
            [(max((row["age"] for row in queue), default=0),)],
        )
        yield _gauge(
            "jobs",
            "Jobs.",
            [(row["kind"], state, row[state]) for row in queue for state in states],
            "kind",
            "state",
        )
        yield _gauge("runs", "Runs.", [(status, runs.get(status, 0)) for status in Status.values], "status")
        yield _gauge("held_proposals", "Proposals that wait for a review.", proposals(ProposalStatus.HELD))
        yield _gauge(
            "unconfirmed_effects",
            "Effects whose outcome nobody knows yet.",
            proposals(ProposalStatus.UNCONFIRMED),
        )
        yield _gauge(
            "provider_errors",
            "Failed model calls since each connection's last good one.",
            failing.annotate(Sum("failures")),
            "provider",
            "code",
        )
        yield _gauge(
            "runs_failed_last_hour",
            "Runs that failed in the last hour.",
            failed.values_list("error_code").annotate(Count("pk")),
            "code",
        )


def _gauge(name: str, meaning: str, samples: Iterable[Any], *labels: str) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"teamup_{name}", meaning, labels=labels)
    for *values, number in samples:
        gauge.add_metric(values, number)
    return gauge
