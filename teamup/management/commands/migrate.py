from typing import Any

from django.core.management.commands import migrate

from teamup.ground.tenancy import operator_scope


class Command(migrate.Command):
    """Under row-level security, a data migration outside the operator scope would silently see no rows."""

    def handle(self, *args: Any, **options: Any) -> None:
        with operator_scope():
            super().handle(*args, **options)
