from typing import Any

from assembler.checks import changes
from assembler.checks.models import Check
from assembler.providers.changes import visible_connections
from teamup.ground.api.fields import Reference, RowSerializer
from teamup.ground.api.views import Creates, Deletes, Updates
from teamup.teams.access import visible_seats


class CheckSerializer(RowSerializer):
    seat = Reference(visible_seats, optional=True)
    model_connection = Reference(visible_connections)

    class Meta:
        model = Check
        fields = ("id", *changes.CheckFields.__annotations__, "created_at")


class CheckViewSet(Creates, Updates, Deletes):
    serializer_class = CheckSerializer
    visible = changes.visible_checks
    filters = ("seat", "action")

    def add(self, fields: dict[str, Any]) -> Check:
        return changes.save_check(actor=self.actor, **fields)

    def change(self, row: Check, fields: dict[str, Any]) -> None:
        changes.save_check(actor=self.actor, check=row, **fields)

    def remove(self, row: Check) -> None:
        changes.delete_check(actor=self.actor, check=row)
