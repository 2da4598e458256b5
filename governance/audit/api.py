from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from governance.audit.entries import as_csv, entries_for
from governance.audit.models import Verification
from governance.audit.sentences import sentence
from governance.audit.verifying import start_verifying, visible_verifications
from teamup.ground.api.fields import RowSerializer
from teamup.ground.api.views import Creates
from teamup.ground.journal.api import JournalViewSet
from teamup.ground.models import JournalEntry


class JournalEntrySerializer(RowSerializer):
    sentence = serializers.SerializerMethodField()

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
            "subject",
            "chain",
            "position",
            "hash",
        )

    def get_sentence(self, entry: JournalEntry) -> str:
        return sentence(entry)


class AuditFilterSerializer(serializers.Serializer):
    actor = serializers.CharField(required=False, help_text="As entries have it, such as person:ID.")
    team = serializers.CharField(required=False)
    action = serializers.CharField(
        required=False, help_text="An entry's code, or the name of an agent's action."
    )
    since = serializers.DateField(required=False)
    until = serializers.DateField(required=False)


class AuditViewSet(JournalViewSet):
    @extend_schema(
        parameters=[AuditFilterSerializer], responses=JournalEntrySerializer(many=True), filters=False
    )
    def list(self, request: Request) -> Response:
        return self.paged(self._entries(), JournalEntrySerializer)

    @extend_schema(parameters=[AuditFilterSerializer], responses={(200, "text/csv"): OpenApiTypes.STR})
    @action(detail=False)
    def csv(self, request: Request) -> HttpResponseBase:
        return as_csv(request._request, self._entries())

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

    def add(self, fields: dict[str, Any]) -> Verification:
        return start_verifying(actor=self.actor)
