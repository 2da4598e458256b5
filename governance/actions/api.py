from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from governance.actions.registry import Risk, actions_of, all_actions
from teamup.ground.api.views import OrganizationViewSet
from teamup.teams.models import Seat


class ActionSerializer(serializers.Serializer):
    name = serializers.CharField()
    risk = serializers.ChoiceField(Risk.choices)
    description = serializers.CharField()
    input_schema = serializers.DictField(source="schema")


class ActionViewSet(OrganizationViewSet):
    filter_backends = ()
    open_to_seats = ("list",)

    @extend_schema(responses=ActionSerializer(many=True))
    def list(self, request: Request) -> Response:
        """Every action that a seat can be given. A seat's token sees that seat's own."""
        actions = actions_of(Seat.objects.get(pk=self.actor.seat_id)) if self.actor.seat_id else all_actions()
        return Response({"results": ActionSerializer(actions, many=True).data, "next": None})
