from importlib import import_module

from django.apps import AppConfig


class SubjectsConfig(AppConfig):
    """An app whose subjects fill registries: jobs, event receivers, actions, inbox kinds."""

    default = False
    registering_modules: tuple[str, ...] = ()

    def ready(self) -> None:
        for module in self.registering_modules:
            import_module(f"{self.name}.{module}")


class TeamupConfig(SubjectsConfig):
    default = True
    name = "teamup"
    verbose_name = "Workplace"
    registering_modules = (
        "ground.mail",
        "ground.journal.checkpoints",
        "ground.api.idempotency",
        "members.sign_in",
        "board.columns",
        "board.bulk",
        "intake.importing",
        "intake.sources",
    )
