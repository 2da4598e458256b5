from teamup.apps import SubjectsConfig


class AssemblerConfig(SubjectsConfig):
    default = True
    name = "assembler"
    verbose_name = "Agents and runs"
    registering_modules = ("agents.read_skill", "runs.loop", "runs.triggers", "sample.company")
