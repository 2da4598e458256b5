from collections.abc import Iterator

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from teamup.ground.api.views import OrganizationViewSet
from teamup.ground.journal import format, writer
from teamup.ground.models import JournalEntry, Role
from teamup.ground.web.streams import stream_batches

BATCH = 500


class JournalViewSet(OrganizationViewSet):
    @extend_schema(responses={(200, "application/jsonl"): OpenApiTypes.STR})
    @action(detail=False)
    def export(self, request: Request) -> HttpResponseBase:
        """Every entry as JSON Lines, chain by chain."""
        self.actor.require(Role.ADMIN)
        return stream_batches(request._request, _exported_batches(), content_type="application/jsonl")

    @extend_schema(responses=inline_serializer("JournalKey", {"public_key": serializers.CharField()}))
    @action(detail=False)
    def key(self, request: Request) -> Response:
        """The Ed25519 key that verifies an export, in base64."""
        return Response({"public_key": format.key_text(writer.signing_key().public_key())})


def _exported_batches() -> Iterator[str]:
    entries = JournalEntry.objects.order_by("chain", "position")
    batch = list(entries[:BATCH])
    while batch:
        yield "".join(map(writer.export_line, batch))
        last = batch[-1]
        later = entries.filter(chain__gte=last.chain).exclude(chain=last.chain, position__lte=last.position)
        batch = list(later[:BATCH])
