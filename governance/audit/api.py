from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import QuerySet
from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from governance.audit.entries import as_csv, entries_for
from governance.audit.lines import Line, lines_for
from governance.audit.models import Verification
from governance.audit.verifying import start_verifying, visible_verifications
from teamup.ground.api.fields import RowSerializer
from teamup.ground.api.views import Creates
from teamup.ground.journal.api import JournalViewSet
from teamup.ground.models import JournalEntry, Role
from teamup.members.organization import time_zones


class JournalEntrySerializer(RowSerializer):
    sentence = serializers.SerializerMethodField()
    arguments = serializers.SerializerMethodField(help_text="In brief, for a proposal or a review of one.")
    url = serializers.SerializerMethodField(help_text="Its subject's page, if the caller may open that.")

    class Meta:
        model = JournalEntry
        fields = (
            "id",
            "created_at",
            "actor",
            "team",
            "code",
            "action",
            "sentence",
            "arguments",
            "url",
            "subject",
            "chain",
            "position",
            "hash",
        )

    def get_sentence(self, entry: JournalEntry) -> str:
        return self._line(entry).sentence

    def get_arguments(self, entry: JournalEntry) -> str:
        return self._line(entry).arguments

    def get_url(self, entry: JournalEntry) -> str | None:
        return self._line(entry).url

    def _line(self, entry: JournalEntry) -> Line:
        line: Line = self.context["lines"][entry.pk]
        return line


class AuditFilterSerializer(serializers.Serializer):
    actor = serializers.CharField(required=False, help_text="As entries have it, such as person:ID.")
    team = serializers.CharField(required=False)
    action = serializers.CharField(
        required=False, help_text="An entry's code, or the name of an agent's action."
    )
    since = serializers.DateField(required=False)
    until = serializers.DateField(required=False)
    time_zone = serializers.CharField(required=False, help_text="Of those two days. By default, UTC.")

    def validate_time_zone(self, name: str) -> ZoneInfo:
        if name not in time_zones():
            raise serializers.ValidationError("Give a name such as Europe/Berlin.")
        return ZoneInfo(name)


class AuditViewSet(JournalViewSet):
    @extend_schema(
        parameters=[AuditFilterSerializer], responses=JournalEntrySerializer(many=True), filters=False
    )
    def list(self, request: Request) -> Response:
        entries = self.paginate_queryset(self._entries()) or []
        lines = {line.entry.pk: line for line in lines_for(self.actor, entries)}
        return self.get_paginated_response(
            JournalEntrySerializer(entries, many=True, context={"lines": lines}).data
        )

    @extend_schema(parameters=[AuditFilterSerializer], responses={(200, "text/csv"): OpenApiTypes.STR})
    @action(detail=False)
    def csv(self, request: Request) -> HttpResponseBase:
        return as_csv(request._request, self._entries(), reader=self.actor)

    def _entries(self) -> QuerySet[JournalEntry]:
        return entries_for(self.actor, **self.parse_query(AuditFilterSerializer))


class VerificationSerializer(RowSerializer):
    class Meta:
        model = Verification
        fields = read_only_fields = (
            "id",
            "asked_by",
            "total",
            "checked",
            "problem",
            "created_at",
            "finished_at",
        )


class VerificationViewSet(Creates):
    serializer_class = VerificationSerializer
    visible = visible_verifications
    write_role = Role.VIEWER

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.actor.require_journal_access()

    def add(self, fields: dict[str, Any]) -> Verification:
        return start_verifying(actor=self.actor)
