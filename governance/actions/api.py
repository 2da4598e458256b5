from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from governance.actions.registry import Risk, all_actions
from teamup.ground.api.views import OrganizationViewSet


class ActionSerializer(serializers.Serializer):
    name = serializers.CharField()
    risk = serializers.ChoiceField(Risk.choices)
    description = serializers.CharField()
    input_schema = serializers.DictField(source="schema")


class ActionViewSet(OrganizationViewSet):
    filter_backends = ()

    @extend_schema(responses=ActionSerializer(many=True))
    def list(self, request: Request) -> Response:
        """Every action that a seat can be given."""
        return Response({"results": ActionSerializer(all_actions(), many=True).data, "next": None})
