from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from governance.gate.api import RuleSerializer
from governance.gate.models import Rule
from governance.gate.rules import checked_rule, visible_rules
from governance.insights.earning import records
from governance.insights.figures import Selection
from governance.insights.models import Replay
from governance.insights.replay import autonomy_change, rule_change, start_replay, visible_replays
from teamup.ground.api.fields import Reference, RowSerializer
from teamup.ground.api.views import Creates, OrganizationViewSet
from teamup.ground.errors import Invalid
from teamup.teams.access import visible_seats, visible_teams
from teamup.teams.models import Autonomy


class ReplaySerializer(RowSerializer):
    rule = Reference(
        visible_rules, optional=True, write_only=True, help_text="The rule to change. Alone, it is deleted."
    )
    rule_fields = serializers.DictField(
        required=False, write_only=True, help_text="As for `rules/`. Alone, a new rule."
    )
    seat = Reference(visible_seats, optional=True, write_only=True)
    autonomy = serializers.ChoiceField(Autonomy.choices, required=False, write_only=True)

    class Meta:
        model = Replay
        read_only_fields = (
            "id",
            "total",
            "done",
            "matched",
            "reviews_saved",
            "reviews_added",
            "newly_denied",
            "newly_allowed",
            "errors",
            "without_lookup",
            "regrets",
            "finished_at",
        )
        fields = (*read_only_fields, "rule", "rule_fields", "seat", "autonomy")


class ReplayViewSet(Creates):
    serializer_class = ReplaySerializer
    visible = visible_replays

    def add(self, fields: dict[str, Any]) -> Replay:
        rule, changed = fields.get("rule"), None
        if fields.get("seat") and fields.get("autonomy"):
            return start_replay(actor=self.actor, change=autonomy_change(fields["seat"], fields["autonomy"]))
        if "rule_fields" in fields:
            parsed = RuleSerializer(
                data=fields["rule_fields"], partial=bool(rule), context=self.get_serializer_context()
            )
            parsed.is_valid(raise_exception=True)
            changed = checked_rule(rule or Rule(), parsed.validated_data)
        if not (rule or changed):
            raise Invalid("Give a seat and an autonomy, or a rule or its fields.")
        return start_replay(actor=self.actor, change=rule_change(rule, changed))


class SelectionSerializer(serializers.Serializer):
    days = serializers.IntegerField(default=30, min_value=1, max_value=366)
    team = Reference(visible_teams, optional=True)
    seat = Reference(visible_seats, optional=True)
    skill = serializers.CharField(required=False)
    action = serializers.CharField(required=False)


class MeasuresSerializer(serializers.Serializer):
    day = serializers.DateField(required=False)
    reviewed = serializers.IntegerField(help_text="Spot checks included.")
    untouched = serializers.IntegerField()
    edited = serializers.IntegerField()
    turned_down = serializers.IntegerField()
    found_wrong = serializers.IntegerField(help_text="In a spot check.")
    checked = serializers.IntegerField(help_text="Reviewed ones that a check had passed or flagged.")
    check_agreed = serializers.IntegerField(help_text="Passed and left untouched, or flagged and corrected.")
    check_missed = serializers.IntegerField(help_text="Passed, and then corrected.")
    saved = serializers.IntegerField(help_text="Reviews that rules saved.")
    accepted = serializers.IntegerField()
    untouched_rate = serializers.FloatField(allow_null=True)
    distance = serializers.FloatField(
        allow_null=True, help_text="The mean edit distance of what was approved."
    )


class FiguresSerializer(MeasuresSerializer):
    median_wait = serializers.DurationField(allow_null=True)
    waiting = serializers.IntegerField()
    oldest_wait = serializers.DurationField(allow_null=True)
    days = MeasuresSerializer(many=True)


class RecordSerializer(serializers.Serializer):
    seat = serializers.CharField(source="seat.pk")
    action = serializers.CharField()
    untouched = serializers.IntegerField()
    edited = serializers.IntegerField()
    rejected = serializers.IntegerField()
    edit_distance = serializers.FloatField(allow_null=True)
    bound_percent = serializers.IntegerField()
    obstacle = serializers.CharField(help_text="Why no rule is offered, and the way on.")
    rule = serializers.CharField(source="rule.pk", allow_null=True)


class InsightsViewSet(OrganizationViewSet):
    @extend_schema(parameters=[SelectionSerializer], responses=FiguresSerializer)
    @action(detail=False)
    def figures(self, request: Request) -> Response:
        chosen = Selection(self.actor, **self.parse_query(SelectionSerializer))
        return Response(FiguresSerializer(chosen.totals() | {"days": chosen.by("day")}).data)

    @extend_schema(responses=RecordSerializer(many=True), filters=False)
    @action(detail=False)
    def records(self, request: Request) -> Response:
        """Each seat's record for each action, under its present configuration."""
        return Response(
            {"results": RecordSerializer(records(visible_seats(self.actor)), many=True).data, "next": None}
        )
