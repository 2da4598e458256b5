from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assembler.providers import changes
from assembler.providers.calling import try_connection
from assembler.providers.failures import ProviderFailure
from assembler.providers.models import ModelConnection
from assembler.providers.presets import provider_choices
from teamup.ground.api.views import Creates, Deletes, Updates


class ModelConnectionSerializer(serializers.ModelSerializer):
    provider = serializers.ChoiceField(provider_choices())
    api_key = serializers.CharField(write_only=True, required=False, allow_blank=True)
    has_api_key = serializers.BooleanField(read_only=True)

    class Meta:
        model = ModelConnection
        fields = (
            *("id", "name", "provider", "model", "base_url", "api_key", "has_api_key"),
            *("context_tokens", "max_output_tokens", "created_at"),
        )
        extra_kwargs = {"context_tokens": {"required": False}, "max_output_tokens": {"required": False}}


class FailureSerializer(serializers.Serializer):
    code = serializers.CharField()
    message = serializers.CharField()


class ConnectionTestSerializer(serializers.Serializer):
    ok = serializers.BooleanField()
    latency_ms = serializers.IntegerField(allow_null=True)
    error = FailureSerializer(allow_null=True)


class ModelConnectionViewSet(Creates, Updates, Deletes):
    serializer_class = ModelConnectionSerializer
    visible = changes.visible_connections

    def add(self, fields: dict[str, Any]) -> ModelConnection:
        return changes.create_connection(actor=self.actor, **fields)

    def change(self, row: ModelConnection, fields: dict[str, Any]) -> None:
        changes.update_connection(actor=self.actor, connection=row, **fields)

    def remove(self, row: ModelConnection) -> None:
        changes.delete_connection(actor=self.actor, connection=row)

    @extend_schema(request=None, responses=ConnectionTestSerializer)
    @action(detail=True, methods=["post"])
    def test(self, request: Request, id: str) -> Response:
        """Makes one real, small call."""
        try:
            return Response(
                {"ok": True, "latency_ms": try_connection(self.get_object()).latency_ms, "error": None}
            )
        except ProviderFailure as failure:
            return Response({"ok": False, "latency_ms": None, "error": FailureSerializer(failure).data})
