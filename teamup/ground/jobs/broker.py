"""Celery carries only a job's id. The row is the truth, so a lost message costs time and nothing else."""

import logging
import threading
from functools import cache
from typing import TYPE_CHECKING
from uuid import UUID

from django.conf import settings

if TYPE_CHECKING:
    from celery import Celery

logger = logging.getLogger(__name__)
TASK_NAME = "teamup.run_job"
worker_in_this_process = threading.Event()


@cache
def celery_app() -> "Celery":
    from celery import Celery

    app = Celery("teamup", broker=settings.REDIS_URL or "memory://localhost/", fixups=[])
    redis_options = {"socket_connect_timeout": 1, "socket_timeout": 2, "max_retries": 0}
    app.conf.update(
        task_default_queue="teamup",
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options=redis_options if settings.REDIS_URL else {"polling_interval": 0.05},
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        # With a limit, the memory transport stalls for two seconds whenever the limit is reached.
        worker_prefetch_multiplier=4 if settings.REDIS_URL else 0,
    )
    # A worker on a thread runs nothing unless its app is the default one.
    app.set_default()
    return app


def deliver(job_id: UUID) -> None:
    if not settings.REDIS_URL and not worker_in_this_process.is_set():
        return
    try:
        celery_app().send_task(TASK_NAME, args=[str(job_id)], ignore_result=True)
    except Exception as error:
        logger.warning("The broker did not take a job (%s); a sweep will find it.", type(error).__name__)
