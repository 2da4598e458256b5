from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from governance.actions.registry import find_action
from governance.lookups import changes
from governance.lookups.models import Lookup
from governance.lookups.suggesting import suggested_lookups
from governance.lookups.trying import try_lookup
from governance.proposals.lifecycle import visible_proposals
from teamup.ground.api.fields import Reference, RowSerializer
from teamup.ground.api.views import Creates, Deletes, Updates
from teamup.ground.errors import Invalid
from teamup.ground.models import Role


class SuggestedLookupSerializer(RowSerializer):
    arguments = serializers.DictField(
        child=serializers.CharField(),
        required=False,
        help_text="For each parameter, CEL over `arguments`, `card` and other `lookups`.",
    )

    class Meta:
        model = Lookup
        fields = tuple(changes.LookupFields.__annotations__)
        validators = ()


class LookupSerializer(SuggestedLookupSerializer):
    class Meta(SuggestedLookupSerializer.Meta):
        fields = ("id", *SuggestedLookupSerializer.Meta.fields, "created_at")


class SuggestionQuerySerializer(serializers.Serializer):
    action = serializers.CharField(required=False, help_text="The change.")


class LookupTrialSerializer(serializers.Serializer):
    proposal = Reference(visible_proposals, optional=True, help_text="A past one of its action.")
    arguments = serializers.DictField(required=False, help_text="Or else, a call's arguments.")


class LookupResultSerializer(serializers.Serializer):
    lookups = serializers.DictField(help_text="Its result, and those of the lookups that it uses.")
    problems = serializers.DictField(child=serializers.CharField())


class LookupViewSet(Creates, Updates, Deletes):
    serializer_class = LookupSerializer
    visible = changes.visible_lookups
    filters = ("action",)

    def add(self, fields: dict[str, Any]) -> Lookup:
        return changes.save_lookup(actor=self.actor, **fields)

    def change(self, row: Lookup, fields: dict[str, Any]) -> None:
        changes.save_lookup(actor=self.actor, lookup=row, **fields)

    def remove(self, row: Lookup) -> None:
        changes.delete_lookup(actor=self.actor, lookup=row)

    @extend_schema(
        parameters=[SuggestionQuerySerializer], responses=SuggestedLookupSerializer(many=True), filters=False
    )
    @action(detail=False)
    def suggestions(self, request: Request) -> Response:
        """The reads of an action's connector whose parameters match its arguments."""
        self.actor.require(Role.ADMIN)
        change = find_action(self.parse_query(SuggestionQuerySerializer).get("action", ""))
        if change is None:
            raise Invalid.field("action", "Name an action that is switched on.")
        found = SuggestedLookupSerializer(suggested_lookups(change), many=True)
        return Response({"results": found.data, "next": None})

    @extend_schema(request=LookupTrialSerializer, responses=LookupResultSerializer)
    @action(detail=True, methods=["post"], url_path="try")
    def try_it(self, request: Request, id: str) -> Response:
        """Makes the read now."""
        found = try_lookup(actor=self.actor, lookup=self.get_object(), **self.parse(LookupTrialSerializer))
        return Response({"lookups": found.lookups, "problems": found.problems})
