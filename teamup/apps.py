from importlib import import_module

from django.apps import AppConfig

from teamup.moved import keep_old_names

# Not in `ready`, since another app's models may import an old name before that.
keep_old_names()


class WiredConfig(AppConfig):
    """An app with a `wiring.py`, which lists its receivers, jobs, chores, actions and inbox kinds."""

    default = False

    def ready(self) -> None:
        import_module(f"{self.name}.wiring").wire()


class TeamupConfig(WiredConfig):
    default = True
    name = "teamup"
    verbose_name = "Workplace"
