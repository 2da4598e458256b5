from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assembler.providers.api import FailureSerializer
from assembler.runs import changes
from assembler.runs.models import Run
from teamup.board.queries import visible_work_items
from teamup.ground.api.fields import Reference
from teamup.ground.api.views import Creates
from teamup.ground.models import Role


class UsageSerializer(serializers.Serializer):
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    cached_tokens = serializers.IntegerField()
    total_tokens = serializers.IntegerField()
    uncounted_steps = serializers.IntegerField(help_text="Replies whose tokens the provider did not report.")


class RunSerializer(serializers.ModelSerializer):
    work_item = Reference(visible_work_items, help_text="Posting starts its agent on it once more.")
    prompt = serializers.CharField(read_only=True)
    warnings = FailureSerializer(many=True, read_only=True)
    error = serializers.SerializerMethodField()
    usage = UsageSerializer(source="*", read_only=True)

    class Meta:
        model = Run
        read_only_fields = (
            *(
                "id",
                "status",
                "team",
                "seat",
                "conversation",
                "retry_of",
                "model",
                "trace",
                "output",
                "result",
            ),
            *("refusal", "cancel_reason", "steps", "latency_ms", "created_at", "started_at", "finished_at"),
        )
        fields = (*read_only_fields, "work_item", "prompt", "warnings", "error", "usage")
        validators = ()

    @extend_schema_field(FailureSerializer(allow_null=True))
    def get_error(self, run: Run) -> dict[str, str] | None:
        return {"code": run.error_code, "message": run.error_message} if run.error_code else None


class RunViewSet(Creates):
    serializer_class = RunSerializer
    visible = changes.visible_runs
    write_role = Role.MEMBER
    filters = ("work_item", "status", "seat", "team", "conversation")

    def get_queryset(self) -> QuerySet[Run]:
        return super().get_queryset().select_related("setup")

    def add(self, fields: dict[str, Any]) -> Run:
        return changes.start_run(actor=self.actor, **fields)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, id: str) -> Response:
        return Response(self.present(changes.cancel_run(actor=self.actor, run=self.get_object())))

    @extend_schema(request=None, responses={201: RunSerializer})
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, id: str) -> Response:
        return Response(self.present(changes.retry_run(actor=self.actor, run=self.get_object())), status=201)
