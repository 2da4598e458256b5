from django.utils.module_loading import import_string

from teamup.apps import SubjectsConfig


class AssemblerConfig(SubjectsConfig):
    default = True
    name = "assembler"
    verbose_name = "Agents and runs"
    registering_modules = (
        "agents.configuration",
        "agents.pins",
        *("agents.read_skill", "runs.loop", "runs.triggers", "runs.inbox_kinds", "runs.admin_inbox_kinds"),
        *(
            "runs.door.responses",
            "learning.embedding",
            "learning.wording",
            "learning.rehearsals",
            "sample.company",
            "operations.audit_links",
            "operations.quarantine",
            "operations.retention",
        ),
    )

    def ready(self) -> None:
        super().ready()
        # So that a misspelt plugin stops start-up, and not every run.
        import_string("assembler.runs.plugins.plugins")()
