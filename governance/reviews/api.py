from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from governance.proposals.lifecycle import visible_proposals
from governance.proposals.models import Proposal
from governance.reviews import decisions
from governance.reviews.models import MAX_NOTE_LENGTH, Review
from teamup.ground.api.views import Collection
from teamup.ground.models import Role

_RUN = "run:"


class ReviewSerializer(serializers.ModelSerializer):
    class Meta:
        model = Review
        fields = ("id", "reviewer_name", "decision", "note", "fingerprint", "lesson", "created_at")


class ProposalSerializer(serializers.ModelSerializer):
    run = serializers.SerializerMethodField()
    reviews = ReviewSerializer(many=True)

    class Meta:
        model = Proposal
        fields = (
            *(
                "id",
                "run",
                "team",
                "seat",
                "work_item",
                "action",
                "arguments",
                "original_arguments",
                "destination",
            ),
            *(
                "risk",
                "verdict",
                "reason",
                "status",
                "fingerprint",
                "result",
                "error",
                "reviews",
                "created_at",
            ),
        )

    def get_run(self, proposal: Proposal) -> str | None:
        return proposal.source.removeprefix(_RUN) if proposal.source.startswith(_RUN) else None


class RejectionSerializer(serializers.Serializer):
    note = serializers.CharField(max_length=MAX_NOTE_LENGTH, allow_blank=True, default="")


class ApprovalSerializer(RejectionSerializer):
    fingerprint = serializers.CharField(help_text="Of the proposal as you read it.")
    arguments = serializers.DictField(
        required=False, allow_null=True, help_text="An edit: all the arguments."
    )


@extend_schema_view(list=extend_schema(parameters=[OpenApiParameter("run")]))
class ProposalViewSet(Collection):
    serializer_class = ProposalSerializer
    visible = visible_proposals
    write_role = Role.REVIEWER
    filters = ("status", "team", "seat", "work_item", "action")

    def filter_queryset(self, queryset: QuerySet[Proposal]) -> QuerySet[Proposal]:  # type: ignore[override]
        if run := self.request.query_params.get("run"):
            queryset = queryset.filter(source=_RUN + run)
        return super().filter_queryset(queryset).prefetch_related("reviews")

    @extend_schema(request=ApprovalSerializer)
    @action(detail=True, methods=["post"])
    def approve(self, request: Request, id: str) -> Response:
        proposal = self.get_object()
        decisions.approve(actor=self.actor, proposal=proposal, **self.parse(ApprovalSerializer))
        return Response(self.present(proposal))

    @extend_schema(request=RejectionSerializer)
    @action(detail=True, methods=["post"])
    def reject(self, request: Request, id: str) -> Response:
        proposal = self.get_object()
        decisions.reject(actor=self.actor, proposal=proposal, **self.parse(RejectionSerializer))
        return Response(self.present(proposal))
