from typing import Any

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers


class ErrorDetailSerializer(serializers.Serializer):
    code = serializers.CharField()
    message = serializers.CharField()
    fields = serializers.DictField(child=serializers.ListField(child=serializers.CharField()))  # type: ignore[assignment]


class ErrorSerializer(serializers.Serializer):
    error = ErrorDetailSerializer()


class Schema(AutoSchema):
    """Adds what every route shares: the token, the organization and the error shape."""

    def get_auth(self) -> list[Any]:
        return [{"token": []}]

    def get_override_parameters(self) -> list[Any]:
        parameters = [OpenApiParameter("org", str, "path", description="The organization's slug.")]
        if "{id}" in self.path:
            parameters.append(OpenApiParameter("id", str, "path"))
        if getattr(self.view, "action", "") == "create":
            parameters.append(OpenApiParameter("Idempotency-Key", str, "header"))
        return parameters

    def _get_response_bodies(self, direction: Any = "response") -> dict[str, Any]:
        error = self.resolve_serializer(ErrorSerializer, "response").ref
        refused = {"description": "Refused.", "content": {"application/json": {"schema": error}}}
        return {**super()._get_response_bodies(direction), "4XX": refused}
