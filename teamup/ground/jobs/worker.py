"""A Celery worker on threads, and beside its pool the keeper: leases, sweeps and the heartbeat."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.db.models import F
from django.utils import timezone

from teamup.ground.db.connections import release_connection
from teamup.ground.jobs import broker, runner
from teamup.ground.jobs.registry import chore, chores
from teamup.ground.models import Worker
from teamup.ground.tenancy import operator_scope

logger = logging.getLogger(__name__)
SWEEP_SECONDS = 0.25
HEARTBEAT_SECONDS = 5
CHORE_SECONDS = 3600


def any_worker_alive() -> bool:
    recently = timezone.now() - timedelta(seconds=HEARTBEAT_SECONDS * 3)
    return Worker.objects.filter(seen_at__gte=recently).exists()


@chore
def forget_dead_workers() -> None:
    Worker.objects.filter(seen_at__lt=timezone.now() - timedelta(days=1)).delete()


class JobWorker:
    def __init__(self) -> None:
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self.draining = threading.Event()
        self.stopped = threading.Event()

    def start(self) -> None:
        app = broker.celery_app()

        @app.task(name=broker.TASK_NAME, shared=False)
        def run_job(job_id: str) -> None:
            self._run(job_id)

        # Threads, because the prefork pool rebuilds Django's connection pool after every task.
        controller = app.WorkController(
            pool_cls="threads",
            concurrency=settings.TEAMUP_WORKER_THREADS,
            hostname=f"teamup@{self.name}",
            without_heartbeat=True,
            without_mingle=True,
            without_gossip=True,
        )
        broker.worker_in_this_process.set()
        self._beat()
        threading.Thread(target=controller.start, name="celery", daemon=True).start()
        self._repeat(self._renew_leases, settings.TEAMUP_LEASE_SECONDS / 3)
        self._repeat(self._sweep, SWEEP_SECONDS)
        self._repeat(self._beat, HEARTBEAT_SECONDS)
        self._repeat(self._do_chores, CHORE_SECONDS)

    def stop(self, grace_seconds: float) -> None:
        """Starts nothing new, waits for running jobs, then hands the rest to the next worker."""
        self.draining.set()
        deadline = time.monotonic() + grace_seconds
        while runner.held_leases and time.monotonic() < deadline:
            time.sleep(0.05)
        self.stopped.set()
        for lease in list(runner.held_leases):
            lease.give_back(attempts=F("attempts") - 1)
        Worker.objects.filter(name=self.name).delete()

    def _run(self, job_id: str) -> None:
        # The threads pool still starts what it had prefetched.
        if self.draining.is_set():
            return
        try:
            runner.run_job(job_id)
        finally:
            release_connection()

    def _repeat(self, duty: Callable[[], None], seconds: float) -> None:
        """Each duty has its own thread, so a slow broker or chore never delays a lease."""

        def loop() -> None:
            while not self.stopped.is_set():
                pause = seconds
                try:
                    duty()
                except Exception:
                    logger.exception("The worker could not %s.", duty.__name__.strip("_").replace("_", " "))
                    pause = max(seconds, 1)
                finally:
                    release_connection()
                self.stopped.wait(pause)

        threading.Thread(target=loop, name=duty.__name__, daemon=True).start()

    def _renew_leases(self) -> None:
        for lease in list(runner.held_leases):
            lease.row().update(due_at=runner.lease_end())

    def _sweep(self) -> None:
        # Only as many as could start now: with every thread busy, a waiting job is not a lost one.
        free = settings.TEAMUP_WORKER_THREADS - len(runner.held_leases)
        if free > 0 and not self.draining.is_set():
            for job_id in runner.claimable().order_by("due_at").values_list("pk", flat=True)[:free]:
                broker.deliver(job_id)

    def _beat(self) -> None:
        if not Worker.objects.filter(name=self.name).update(seen_at=timezone.now()):
            Worker.objects.create(name=self.name, seen_at=timezone.now())

    def _do_chores(self) -> None:
        with operator_scope():
            for housekeeping in chores:
                housekeeping()
