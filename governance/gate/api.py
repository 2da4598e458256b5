from typing import Any

from rest_framework import serializers

from governance.gate import stops
from governance.gate.models import Stop
from teamup.ground.api.fields import Reference
from teamup.ground.api.views import Creates, Deletes
from teamup.teams.access import visible_seats, visible_teams


class StopSerializer(serializers.ModelSerializer):
    team = Reference(visible_teams, optional=True)
    seat = Reference(visible_seats, optional=True)

    class Meta:
        model = Stop
        fields = ("id", "team", "seat", "reason", "stopped_by", "created_at")
        read_only_fields = ("stopped_by",)


class StopViewSet(Creates, Deletes):
    serializer_class = StopSerializer
    visible = stops.visible_stops

    def add(self, fields: dict[str, Any]) -> Stop:
        return stops.stop(actor=self.actor, **fields)

    def remove(self, row: Stop) -> None:
        stops.lift_stop(actor=self.actor, stop=row)
