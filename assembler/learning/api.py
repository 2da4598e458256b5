from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assembler.learning.embedding import current_embeddings, set_embeddings, unembedded
from assembler.learning.models import Embeddings
from assembler.providers.changes import visible_connections
from teamup.ground.api.fields import Reference
from teamup.ground.api.views import OrganizationViewSet


class EmbeddingsSerializer(serializers.ModelSerializer):
    connection = Reference(visible_connections, optional=True, help_text="Null: recall goes by words alone.")

    unembedded = serializers.SerializerMethodField(help_text="Memories that are still to be embedded.")

    def get_unembedded(self, chosen: Embeddings) -> int:
        return unembedded(chosen.connection.speaker).count() if chosen.connection_id else 0

    class Meta:
        model = Embeddings
        fields = ("connection", "least_similarity", "unembedded")


class RecallViewSet(OrganizationViewSet):
    @extend_schema(request=EmbeddingsSerializer, responses=EmbeddingsSerializer)
    @action(detail=False, methods=["get", "put"])
    def embeddings(self, request: Request) -> Response:
        if request.method == "PUT":
            set_embeddings(actor=self.actor, **{"connection": None} | self.parse(EmbeddingsSerializer))
        return Response(EmbeddingsSerializer(current_embeddings() or Embeddings()).data)
