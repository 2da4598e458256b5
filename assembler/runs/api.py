from dataclasses import asdict
from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assembler.runs import changes
from assembler.runs.estimates import estimate
from assembler.runs.following import run_events
from assembler.runs.models import Run
from teamup.board.api import WorkItemViewSet
from teamup.board.bulk import assign_many
from teamup.board.queries import visible_work_items
from teamup.ground.api.fields import FailureSerializer, Reference, RowSerializer
from teamup.ground.api.schema import EVENT
from teamup.ground.api.views import Creates
from teamup.ground.ids import parse_id
from teamup.ground.models import Role
from teamup.ground.web.event_streams import EventStream
from teamup.teams.access import visible_seats
from teamup.teams.hidden_seats import HiddenSeats


class UsageSerializer(serializers.Serializer):
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    cached_tokens = serializers.IntegerField()
    cache_write_tokens = serializers.IntegerField()
    total_tokens = serializers.IntegerField()
    cost_usd = serializers.SerializerMethodField(help_text="Null if a call had no known price.")
    uncounted_steps = serializers.IntegerField(help_text="Replies whose tokens the provider did not report.")

    def get_cost_usd(self, run: Run) -> str | None:
        return None if run.unpriced_calls else f"{run.cost:f}"


class RunSerializer(RowSerializer):
    work_item = Reference(visible_work_items, help_text="Posting starts its agent on it once more.")
    prompt = serializers.SerializerMethodField()
    read_outside_text = serializers.BooleanField(source="origin.read_outside_text", read_only=True)
    warnings = FailureSerializer(many=True, read_only=True)
    error = serializers.SerializerMethodField()
    usage = UsageSerializer(source="*", read_only=True)

    class Meta:
        model = Run
        read_only_fields = (
            *(
                "id",
                "status",
                "needs_person",
                "trigger",
                "team",
                "seat",
                "conversation",
                "parent",
                "retry_of",
            ),
            *("message", "model", "trace", "checkpoints", "output", "result", "refusal", "cancel_reason"),
            *("is_held", "is_forgotten", "steps", "latency_ms", "created_at", "started_at", "finished_at"),
        )
        fields = (*read_only_fields, "work_item", "prompt", "read_outside_text", "warnings", "error", "usage")
        validators = ()

    @cached_property
    def hidden_seats(self) -> HiddenSeats:
        return HiddenSeats(self.context["actor"])

    def get_prompt(self, run: Run) -> str:
        return self.hidden_seats.in_text(run.prompt)

    @extend_schema_field(FailureSerializer(allow_null=True))
    def get_error(self, run: Run) -> dict[str, str] | None:
        if not run.error_code:
            return None
        return {"code": run.error_code, "message": self.hidden_seats.in_text(run.error_message)}


@extend_schema_view(
    list=extend_schema(parameters=[OpenApiParameter("memory", description="The runs that were given it.")])
)
class RunViewSet(Creates):
    serializer_class = RunSerializer
    visible = changes.visible_runs
    write_role = Role.MEMBER
    filters = ("work_item", "status", "seat", "team", "conversation", "parent")

    def get_queryset(self) -> QuerySet[Run]:
        runs, memory = super().get_queryset().select_related("setup"), self.request.query_params.get("memory")
        return changes.using_memory(runs, parse_id(memory)) if memory else runs

    def add(self, fields: dict[str, Any]) -> Run:
        return changes.start_run(actor=self.actor, **fields)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, id: str) -> Response:
        return Response(self.present(changes.cancel_run(actor=self.actor, run=self.get_object())))

    @extend_schema(request=None, responses={201: RunSerializer})
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, id: str) -> Response:
        """Tries a run that stopped short again, or continues an unconfirmed one once it is reconciled."""
        return Response(self.present(changes.retry_run(actor=self.actor, run=self.get_object())), status=201)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def dismiss(self, request: Request, id: str) -> Response:
        """Leaves a run that hit the hop limit stopped, and closes its inbox item."""
        run = self.get_object()
        changes.dismiss_hop_limit(actor=self.actor, run=run)
        return Response(self.present(run))

    @extend_schema(responses={(200, "text/event-stream"): EVENT})
    @action(detail=True)
    def events(self, request: Request, id: str) -> HttpResponseBase:
        """Its saved items, the text being written and each change of status, until it ends."""
        return EventStream(run_events(self.actor, self.get_object()))


class AssignmentSerializer(serializers.Serializer):
    work_items = serializers.ListField(child=serializers.CharField(), max_length=10_000, write_only=True)
    seat = Reference(
        visible_seats,
        optional=True,
        write_only=True,
        help_text="Without it, each card's own seat starts on it.",
    )
    confirm = serializers.BooleanField(
        default=False, write_only=True, help_text="Without it, only the estimate is given."
    )
    count = serializers.IntegerField(read_only=True)
    runs = serializers.IntegerField(read_only=True)
    tokens = serializers.IntegerField(read_only=True)
    usd = serializers.DecimalField(None, None, read_only=True, allow_null=True)


class BulkWorkItemViewSet(WorkItemViewSet):
    @extend_schema(request=AssignmentSerializer, responses=AssignmentSerializer)
    @action(detail=False, methods=["post"])
    def assign(self, request: Request) -> Response:
        asked = self.parse(AssignmentSerializer)
        cards = self.get_queryset().filter(pk__in=list(filter(None, map(parse_id, asked["work_items"]))))
        figures = {"count": cards.count(), **asdict(estimate(cards, asked.get("seat")))}
        if asked["confirm"]:
            assign_many(actor=self.actor, cards=cards, seat=asked.get("seat"))
        return Response(AssignmentSerializer(figures).data)
