"""What erasing, exporting and restoring add to collections of the layers below."""

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assembler.operations.erasing import erase_work_item
from assembler.operations.exporting import export_organization
from assembler.operations.quarantine import release_runs
from assembler.runs.api import BulkWorkItemViewSet, RunViewSet
from teamup.ground.models import Role
from teamup.members.api import OrganizationProfileViewSet
from teamup.members.organization import delete_own_organization


class OrganizationDeletionSerializer(serializers.Serializer):
    slug = serializers.CharField(help_text="The organization's own, to confirm.")


class OrganizationDataViewSet(OrganizationProfileViewSet):
    @extend_schema(responses={(200, "application/zip"): OpenApiTypes.BINARY})
    @action(detail=False)
    def export(self, request: Request) -> HttpResponseBase:
        return export_organization(request._request, actor=self.actor)

    @extend_schema(request=OrganizationDeletionSerializer, responses={204: None})
    @action(detail=False, methods=["post"], url_path="delete", url_name="delete")
    def delete_for_good(self, request: Request) -> Response:
        self.actor.require(Role.OWNER)
        delete_own_organization(actor=self.actor, **self.parse(OrganizationDeletionSerializer))
        return Response(status=204)


class ErasableWorkItemViewSet(BulkWorkItemViewSet):
    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"])
    def erase(self, request: Request, id: str) -> Response:
        """Deletes it with its proposals, conversations, examples and lessons, and their content in the journal."""
        erase_work_item(actor=self.actor, work_item=self.get_object())
        return Response(status=204)


class RestorableRunViewSet(RunViewSet):
    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def release(self, request: Request, id: str) -> Response:
        """Lets a run that is held after a restore go on."""
        release_runs(actor=self.actor, run=(run := self.get_object()))
        return Response(self.present(run))
