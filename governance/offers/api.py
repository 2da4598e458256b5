from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from governance.gate.api import RuleSerializer, RuleViewSet
from governance.offers.offering import suggest_rules


class OfferingRuleViewSet(RuleViewSet):
    @extend_schema(request=None, responses=RuleSerializer(many=True), filters=False)
    @action(detail=False, methods=["post"])
    def suggest(self, request: Request) -> Response:
        """Looks for offers now, and answers with those that are open."""
        offered = suggest_rules(actor=self.actor)
        return Response({"results": self.get_serializer(offered, many=True).data, "next": None})
