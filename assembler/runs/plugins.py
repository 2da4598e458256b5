"""Hooks around every run, named in TEAMUP_RUN_PLUGINS.

A hook runs inside the transaction that records what it is told of, so keep it quick.
"""

import logging
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError, transaction
from django.utils.module_loading import import_string

from assembler.runs.errors import RunFailed
from assembler.runs.models import Run

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Event:
    # A conversation item's kind, or "waiting".
    kind: str
    data: dict[str, Any]


class Plugin:
    """One instance serves every run of a process, on several threads. Any hook may be left out."""

    def before_run(self, run: Run) -> None:
        """Before the first model call."""

    def on_event(self, run: Run, event: Event) -> None:
        """After an item is saved, and before any call in it executes."""

    def after_run(self, run: Run, error: RunFailed | None) -> None:
        """Once, however the run ends."""


class RunLog(Plugin):
    """Logs ids and codes, and never content."""

    def before_run(self, run: Run) -> None:
        logger.info("Run %s started.", run.pk)

    def on_event(self, run: Run, event: Event) -> None:
        logger.debug("Run %s: %s.", run.pk, event.kind)

    def after_run(self, run: Run, error: RunFailed | None) -> None:
        logger.info(
            "Run %s is %s after %d steps. %s", run.pk, run.status, run.steps, error.code if error else ""
        )


def plugins() -> list[Any]:
    return [_load(path) for path in settings.TEAMUP_RUN_PLUGINS]


@cache
def _load(path: str) -> Any:
    try:
        return import_string(path)()
    except ImportError as error:
        raise ImproperlyConfigured(
            f"TEAMUP_RUN_PLUGINS names {path}, which can't be imported: {error}"
        ) from None


def may_write(hook: str) -> bool:
    """Whether any plugin but the log has this hook."""
    return any(type(plugin) is not RunLog and hasattr(plugin, hook) for plugin in plugins())


def notify(hook: str, run: Run, *arguments: Any) -> None:
    """Calls every plugin, even after one has failed. Then raises the first error, as the run's."""
    failure = None
    for plugin in plugins():
        method = getattr(plugin, hook, None)
        try:
            if type(plugin) is RunLog and method:
                method(run, *arguments)
            elif method:
                # A savepoint, so that a plugin's failed query does not spoil the run's own record.
                with transaction.atomic():
                    method(run, *arguments)
        except OperationalError:
            # A deadlock or a lost connection says nothing about the plugin: the whole transaction is tried again.
            raise
        except Exception as error:
            logger.exception("The plugin %s failed in %s.", type(plugin).__name__, hook)
            if failure is None:
                failure = RunFailed(
                    "plugin_error", f"The plugin {type(plugin).__name__} raised an error in {hook}."
                )
                failure.__cause__ = error
    if failure:
        raise failure
