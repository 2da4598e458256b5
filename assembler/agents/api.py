from functools import cached_property
from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema, extend_schema_field, inline_serializer
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assembler.agents import changes
from assembler.agents.configuration import skills_by_key, skills_of
from assembler.agents.models import Agent
from assembler.agents.seat_templates import SEAT_TEMPLATES
from assembler.providers.changes import visible_connections
from governance.gate.abilities import abilities_of
from governance.gate.models import Effect
from skills.library.models import Skill
from teamup.ground.api.fields import FailureSerializer, Reference, RowSerializer
from teamup.ground.api.views import Creates, Deletes, Updates
from teamup.members.changes import visible_members
from teamup.teams.access import visible_seats, visible_teams
from teamup.teams.changes import delete_seat
from teamup.teams.models import Seat
from teamup.teams.seat_tokens import issue_seat_token, revoke_seat_token


def _names(**options: Any) -> serializers.ListField:
    return serializers.ListField(
        child=serializers.CharField(max_length=128), required=False, max_length=500, **options
    )


class DelegatesField(serializers.ListField):
    """A private team's seats are left out for someone outside it."""

    def get_attribute(self, instance: Agent) -> list[Seat]:
        return [seat for seat in instance.delegates if seat.team_id in self._visible_team_ids]

    @cached_property
    def _visible_team_ids(self) -> set[UUID]:
        return set(visible_teams(self.context["actor"]).values_list("pk", flat=True))


class AgentSerializer(RowSerializer):
    model_connection = Reference(visible_connections)
    fallback_connection = Reference(visible_connections, optional=True)
    summary_connection = Reference(
        visible_connections, optional=True, help_text="A cheaper model, for compaction."
    )
    delegates = DelegatesField(child=Reference(visible_seats), required=False, max_length=200)
    skills = _names(help_text="Keys. The first is the primary skill.")
    pinned_skills = serializers.DictField(
        child=serializers.IntegerField(min_value=1, max_value=10**9), required=False
    )
    actions = _names(help_text="Names. By default, every built-in action.")

    class Meta:
        model = Agent
        fields = tuple(changes.AgentFields.__annotations__)


class OutsideAgentSerializer(serializers.Serializer):
    actions = _names(help_text="Names. By default, every built-in action that needs no run.")

    def get_attribute(self, instance: Seat) -> Seat | None:
        return instance if instance.filler == Seat.Filler.OUTSIDE else None


class PipelineField(serializers.ListField):
    """The seats that a card passes through, in order."""

    def get_attribute(self, instance: Seat) -> list[Seat | None] | None:
        return [step.seat for step in instance.pipeline_steps.all()] or None


class SeatSerializer(RowSerializer):
    team = Reference(visible_teams)
    slug = serializers.CharField(required=False, max_length=50)
    kind = serializers.CharField(read_only=True)
    member = Reference(visible_members, optional=True, help_text="The person in the seat.")
    agent = AgentSerializer(required=False, allow_null=True)
    outside_agent = OutsideAgentSerializer(required=False, allow_null=True)
    pipeline = PipelineField(child=Reference(visible_seats), required=False, allow_null=True, max_length=200)
    warnings = serializers.SerializerMethodField(help_text="About skills that its runs don't get as named.")

    class Meta:
        model = Seat
        fields = (
            "id",
            "team",
            "name",
            "slug",
            "kind",
            "autonomy",
            "review_limit",
            "member",
            "agent",
            "outside_agent",
            "pipeline",
            "warnings",
            "created_at",
        )
        validators = ()

    @extend_schema_field(FailureSerializer(many=True))
    def get_warnings(self, seat: Seat) -> list[dict[str, str]]:
        agent = getattr(seat, "agent", None)
        if agent is None or not agent.skills:
            return []
        return [one.warning for one in skills_of(agent, self._skills) if one.warning]

    @cached_property
    def _skills(self) -> dict[str, Skill]:
        """Read once for a whole list of seats."""
        return skills_by_key()


class VerdictSerializer(serializers.Serializer):
    verdict = serializers.ChoiceField(Effect.choices, source="verdict.effect")
    approvals = serializers.IntegerField(source="verdict.approvals", help_text="If it is held.")
    reason = serializers.CharField(source="verdict.reason")


class ConditionSerializer(VerdictSerializer):
    rule = serializers.CharField(source="rule.pk")
    when = serializers.CharField(source="rule.when")


class AbilitySerializer(VerdictSerializer):
    action = serializers.CharField(source="action.name")
    conditions = ConditionSerializer(
        many=True, help_text="The first that a call meets decides, in place of this verdict."
    )


class SeatTemplateSerializer(serializers.Serializer):
    name = serializers.CharField()
    summary = serializers.CharField()
    instructions = serializers.CharField()
    skills = _names()
    actions = _names()


class SeatViewSet(Creates, Updates, Deletes):
    serializer_class = SeatSerializer
    visible = changes.seats_with_agents
    filters = ("team", "slug")
    fixed_fields = ("team",)

    def add(self, fields: dict[str, Any]) -> Seat:
        return changes.add_seat(actor=self.actor, **fields)

    def change(self, row: Seat, fields: dict[str, Any]) -> None:
        changes.change_seat(actor=self.actor, seat=row, **fields)

    def remove(self, row: Seat) -> None:
        delete_seat(actor=self.actor, seat=row)

    @extend_schema(
        methods=["POST"],
        request=None,
        responses={201: inline_serializer("SeatToken", {"token": serializers.CharField()})},
    )
    @action(detail=True, methods=["post", "delete"])
    def token(self, request: Request, id: str) -> Response:
        """Makes or revokes the token of the seat's outside agent. The one before it stops working."""
        if request.method == "DELETE":
            revoke_seat_token(actor=self.actor, seat=self.get_object())
            return Response(status=204)
        return Response({"token": issue_seat_token(actor=self.actor, seat=self.get_object())}, status=201)

    @extend_schema(responses=AbilitySerializer(many=True), filters=False)
    @action(detail=True)
    def abilities(self, request: Request, id: str) -> Response:
        """The gate's verdict on each of the seat's actions, rules included."""
        abilities = AbilitySerializer(abilities_of(self.get_object()), many=True)
        return Response({"results": abilities.data, "next": None})

    @extend_schema(responses=SeatTemplateSerializer(many=True), filters=False)
    @action(detail=False)
    def templates(self, request: Request) -> Response:
        """Ready-made values for a seat and its agent."""
        return Response(
            {"results": SeatTemplateSerializer(SEAT_TEMPLATES.values(), many=True).data, "next": None}
        )
