from typing import Any

from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from skills.formats.skill_file import MAX_SKILL_LENGTH
from skills.library import changes
from skills.library.models import Skill, SkillVersion
from skills.starters import starter_sources
from teamup.ground.api.views import Creates, Deletes, Updates


class SkillSerializer(serializers.ModelSerializer):
    source = serializers.CharField(source="latest.source", max_length=MAX_SKILL_LENGTH, trim_whitespace=False)  # type: ignore[assignment]
    name = serializers.CharField(source="key", read_only=True)
    version = serializers.IntegerField(source="latest.number", read_only=True)
    description = serializers.CharField(source="latest.description", read_only=True)
    action = serializers.CharField(source="latest.action", read_only=True)
    warnings = serializers.ListField(source="latest.warnings", child=serializers.CharField(), read_only=True)

    class Meta:
        model = Skill
        fields = ("id", "key", "name", "version", "description", "action", "source", "warnings", "created_at")
        read_only_fields = ("key",)


class SkillVersionSerializer(serializers.ModelSerializer):
    class Meta:
        model = SkillVersion
        fields = ("id", "number", "source", "action", "author_name", "created_at")


class SkillViewSet(Creates, Updates, Deletes):
    serializer_class = SkillSerializer
    visible = changes.visible_skills
    filters = ("key",)

    def add(self, fields: dict[str, Any]) -> Skill:
        return changes.save_skill(actor=self.actor, **fields["latest"])

    def change(self, row: Skill, fields: dict[str, Any]) -> None:
        if fields:
            changes.save_skill(actor=self.actor, skill=row, **fields["latest"])

    def remove(self, row: Skill) -> None:
        changes.delete_skill(actor=self.actor, skill=row)

    @extend_schema(responses=SkillVersionSerializer(many=True), filters=False)
    @action(detail=True)
    def versions(self, request: Request, id: str) -> Response:
        return self.paged(self.get_object().versions.all(), SkillVersionSerializer)

    @extend_schema(
        responses=inline_serializer(
            "Starter", {"key": serializers.CharField(), "source": serializers.CharField()}, many=True
        ),
        filters=False,
    )
    @action(detail=False)
    def starters(self, request: Request) -> Response:
        """The skills that ship with TeamUp. Post a `source` to add one."""
        results = [{"key": key, "source": source} for key, source in starter_sources().items()]
        return Response({"results": results, "next": None})
