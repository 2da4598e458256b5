from functools import cached_property
from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from governance.gate import rules, stops
from governance.gate.models import ReviewPolicy, Rule, Stop
from governance.gate.standing import RuleInspector, RuleState
from governance.gate.totals import MAX_TOTALS
from teamup.ground.api.fields import FailureSerializer, Reference, RowSerializer
from teamup.ground.api.views import Creates, Deletes, Updates
from teamup.members.changes import visible_members
from teamup.teams.access import visible_seats, visible_teams


class StopSerializer(RowSerializer):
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


class ApproversField(serializers.ListField):
    def to_internal_value(self, data: Any) -> list[str]:
        return [str(member.pk) for member in super().to_internal_value(data)]

    def to_representation(self, value: Any) -> Any:
        return value


class TotalSerializer(serializers.Serializer):
    sum = serializers.CharField(
        required=False, allow_blank=True, help_text="CEL. By default 1, which counts."
    )
    per = serializers.CharField(
        required=False, allow_blank=True, allow_null=True, help_text="CEL. One total is kept for each value."
    )
    seconds = serializers.IntegerField(required=False, allow_null=True, help_text="By default, for ever.")
    most = serializers.CharField(help_text="CEL.")

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        # A misspelt "seconds" must not quietly become "for ever", so `checked_totals` gets to see it.
        parsed = super().to_internal_value(data)
        return {**data, **parsed}


class RuleSerializer(RowSerializer):
    totals = serializers.ListField(child=TotalSerializer(), required=False, max_length=MAX_TOTALS)
    team = Reference(visible_teams, optional=True)
    seat = Reference(visible_seats, optional=True)
    approvers = ApproversField(child=Reference(visible_members), required=False, max_length=100)
    state = serializers.SerializerMethodField(
        help_text="`outdated`: it was earned with another model, instructions or skills."
    )
    warnings = serializers.SerializerMethodField(help_text="What keeps it from doing what it says, today.")

    class Meta:
        model = Rule
        read_only_fields = ("id", "drafted_by", "grounds", "earned_under", "created_at")
        fields = (
            *read_only_fields,
            *(name for name in rules.RuleFields.__annotations__ if name != "conditions"),
            "state",
            "warnings",
        )

    @cached_property
    def _inspector(self) -> RuleInspector:
        """One for a whole list of rules."""
        return RuleInspector(self.context.get("actor"))

    def to_representation(self, instance: Rule) -> dict[str, Any]:
        self._standing = self._inspector.standing(instance)
        return super().to_representation(instance)

    @extend_schema_field(serializers.ChoiceField(RuleState.choices))
    def get_state(self, rule: Rule) -> str:
        return self._standing.state

    @extend_schema_field(FailureSerializer(many=True))
    def get_warnings(self, rule: Rule) -> Any:
        return FailureSerializer(self._standing.warnings, many=True).data


class ReviewPolicySerializer(RowSerializer):
    class Meta:
        model = ReviewPolicy
        fields = tuple(rules.PolicyFields.__annotations__)


class RuleViewSet(Creates, Updates, Deletes):
    serializer_class = RuleSerializer
    visible = rules.visible_rules
    filters = ("team", "seat", "effect", "is_enabled")

    def add(self, fields: dict[str, Any]) -> Rule:
        return rules.save_rule(actor=self.actor, **fields)

    def change(self, row: Rule, fields: dict[str, Any]) -> None:
        rules.save_rule(actor=self.actor, rule=row, **fields)

    def remove(self, row: Rule) -> None:
        rules.delete_rule(actor=self.actor, rule=row)

    @extend_schema(request=ReviewPolicySerializer, responses=ReviewPolicySerializer)
    @action(detail=False, methods=["get", "patch"])
    def policy(self, request: Request) -> Response:
        if request.method == "PATCH":
            rules.set_policy(actor=self.actor, **self.parse(ReviewPolicySerializer, partial=True))
        return Response(ReviewPolicySerializer(ReviewPolicy.current()).data)
