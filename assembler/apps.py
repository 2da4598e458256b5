from teamup.apps import WiredConfig


class AssemblerConfig(WiredConfig):
    default = True
    name = "assembler"
    verbose_name = "Agents and runs"
