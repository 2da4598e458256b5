from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assembler.budgets import changes, usage
from assembler.budgets.counting import up_to_date
from assembler.budgets.models import Budget, Charge
from teamup.ground.api.fields import Reference, RowSerializer
from teamup.ground.api.views import Collection, Creates, Deletes, Updates
from teamup.teams.access import visible_seats, visible_teams


class BudgetSerializer(RowSerializer):
    team = Reference(visible_teams, optional=True)
    seat = Reference(visible_seats, optional=True)
    ends_at = serializers.DateTimeField(read_only=True)

    class Meta:
        model = Budget
        fields = (
            "id",
            "unit",
            "limit",
            "period",
            "team",
            "seat",
            "spent",
            "unpriced_calls",
            "ends_at",
            "created_at",
        )

    def to_representation(self, instance: Budget) -> dict[str, Any]:
        return super().to_representation(up_to_date(instance))


class BudgetViewSet(Creates, Updates, Deletes):
    serializer_class = BudgetSerializer
    visible = changes.visible_budgets
    filters = ("team", "seat", "unit")

    def add(self, fields: dict[str, Any]) -> Budget:
        return changes.create_budget(actor=self.actor, **fields)

    def change(self, row: Budget, fields: dict[str, Any]) -> None:
        changes.update_budget(actor=self.actor, budget=row, **fields)

    def remove(self, row: Budget) -> None:
        changes.delete_budget(actor=self.actor, budget=row)


class ChargeSerializer(RowSerializer):
    team = serializers.CharField(source="team_id", allow_null=True)
    seat = serializers.CharField(source="seat_id", allow_null=True)
    cost = serializers.DecimalField(
        18,
        9,
        source="usd",
        allow_null=True,
        required=False,
        help_text="US dollars. Null if no price is known.",
    )

    class Meta:
        model = Charge
        fields = ("id", "team", "seat", *usage.COLUMNS)


class UsageQuerySerializer(serializers.Serializer):
    days = serializers.IntegerField(min_value=1, max_value=3660, default=30)
    by = serializers.ChoiceField(list(usage.GROUPS), default="day")


class UsageRowSerializer(serializers.Serializer):
    name = serializers.CharField()
    calls = serializers.IntegerField()
    tokens = serializers.IntegerField()
    usd = serializers.DecimalField(24, 9, allow_null=True, help_text="Of the calls that have a price.")
    unpriced_calls = serializers.IntegerField()
    estimated_calls = serializers.IntegerField()


class ChargeViewSet(Collection):
    serializer_class = ChargeSerializer
    visible = usage.visible_charges
    filters = {"team": "team_id", "seat": "seat_id", "source": "source"}

    @extend_schema(parameters=[UsageQuerySerializer], responses=UsageRowSerializer(many=True), filters=False)
    @action(detail=False)
    def summary(self, request: Request) -> Response:
        asked = self.parse_query(UsageQuerySerializer)
        rows = usage.grouped(usage.charges_since(self.actor, usage.last_days(asked["days"])[0]), asked["by"])
        return Response({"results": UsageRowSerializer(rows, many=True).data, "next": None})

    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.STR})
    @action(detail=False)
    def export(self, request: Request) -> HttpResponseBase:
        return usage.export(request._request, self.get_queryset())
