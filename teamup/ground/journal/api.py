from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from teamup.ground.api.views import OrganizationViewSet
from teamup.ground.journal import exports, writer
from teamup.ground.journal.checkpoints import make_checkpoints
from teamup.ground.web.downloads import download

_LINES = {(200, "application/jsonl"): OpenApiTypes.STR}


class JournalKeySerializer(serializers.Serializer):
    public_key = serializers.CharField(help_text="The Ed25519 key that verifies an export, in base64.")
    retired_keys = serializers.ListField(child=serializers.CharField())


class JournalViewSet(OrganizationViewSet):
    @extend_schema(responses=_LINES)
    @action(detail=False)
    def export(self, request: Request) -> HttpResponseBase:
        """Every entry as JSON Lines, chain by chain, and a seal."""
        self.actor.require_journal_access()
        return download(request._request, "journal.jsonl", exports.export_batches())

    @extend_schema(responses=JournalKeySerializer)
    @action(detail=False)
    def key(self, request: Request) -> Response:
        present, *retired = writer.public_keys()
        return Response({"public_key": present, "retired_keys": retired})

    @extend_schema(request=None, responses=_LINES)
    @action(detail=False, methods=["get", "post"])
    def checkpoints(self, request: Request) -> HttpResponseBase:
        """Every checkpoint as JSON Lines. An admin's post first makes one of this moment."""
        self.actor.require_journal_access()
        if request.method == "POST":
            make_checkpoints(actor=self.actor)
        return download(request._request, "checkpoints.jsonl", exports.checkpoint_batches())
