from typing import Any

from django.db.models import Q
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from teamup.ground.api.fields import Reference, RowSerializer
from teamup.ground.api.paging import NewestFirst
from teamup.ground.api.views import Creates, Deletes, Updates
from teamup.ground.errors import Invalid
from teamup.ground.ids import parse_id
from teamup.ground.models import Role
from teamup.memory import changes
from teamup.memory.models import Memory
from teamup.memory.recall import Recalled, recall
from teamup.teams.access import visible_teams


class MemorySerializer(RowSerializer):
    team = Reference(visible_teams)
    score = serializers.FloatField(read_only=True, allow_null=True, help_text="Set when searching with `q`.")
    is_not_working = serializers.BooleanField(read_only=True, help_text="Its correction keeps coming back.")

    class Meta:
        model = Memory
        fields = (
            "id",
            "team",
            "kind",
            "text",
            "example",
            "author_name",
            "is_retired",
            "is_pinned",
            "is_shared",
            "scope",
            "seat",
            "strength",
            "is_not_working",
            "rival",
            "score",
            "created_at",
        )
        read_only_fields = ("example", "author_name", "seat", "strength", "rival")


class MemoryViewSet(Creates, Updates, Deletes):
    serializer_class = MemorySerializer
    visible = changes.visible_memories
    write_role = Role.MEMBER
    filters = ("team", "kind", "is_retired")
    fixed_fields = ("team",)

    @extend_schema(parameters=[OpenApiParameter("q", description="Ranks one team's memories as a run does.")])
    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        query = request.query_params.get("q", "").strip()
        if not query:
            return super().list(request, *args, **kwargs)
        if not request.query_params.get("team"):
            raise Invalid.field("team", "Searching needs a team.")
        team = visible_teams(self.actor).filter(Q(pk=parse_id(request.query_params["team"]))).first()
        ranked = (
            recall(team.pk, query, limit=NewestFirst().get_page_size(request) or 1) if team else Recalled()
        )
        wanted = self.filter_queryset(self.get_queryset()).in_bulk([memory.pk for memory in ranked])
        results = [memory for memory in ranked if memory.pk in wanted]
        return Response(
            {"results": self.get_serializer(results, many=True).data, "next": None, "mode": ranked.mode}
        )

    def add(self, fields: dict[str, Any]) -> Memory:
        return changes.add_memory(actor=self.actor, **fields)

    def change(self, row: Memory, fields: dict[str, Any]) -> None:
        changes.update_memory(actor=self.actor, memory=row, **fields)

    def remove(self, row: Memory) -> None:
        changes.delete_memory(actor=self.actor, memory=row)
