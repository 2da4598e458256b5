"""Everything that this package plugs into the registries. Start-up calls `wire` once."""

from skills.library import importing as library_importing
from teamup.ground.jobs.registry import register_chores


def wire() -> None:
    register_chores(library_importing.forget_unconfirmed_imports)
