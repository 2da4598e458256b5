from typing import Any

from django.db import transaction
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from teamup.ground.api.fields import RowSerializer
from teamup.ground.api.views import Creates, Deletes, OrganizationViewSet, Updates
from teamup.ground.models import Organization, Role
from teamup.ground.tenancy import current_organization
from teamup.members import changes, invitations, tokens
from teamup.members.models import ApiToken, Invitation, Membership
from teamup.members.organization import update_organization


class MemberSerializer(RowSerializer):
    name = serializers.CharField(source="user.name", read_only=True)
    email = serializers.CharField(source="user.email", read_only=True)

    class Meta:
        model = Membership
        fields = ("id", "name", "email", "role", "reads_journal", "created_at")


class MemberViewSet(Updates, Deletes):
    serializer_class = MemberSerializer
    visible = changes.visible_members
    write_role = Role.VIEWER

    @transaction.atomic
    def change(self, row: Membership, fields: dict[str, Any]) -> None:
        # Locked first, so that a request which names no role can't put back the one that was just read.
        member = changes.lock_member(row)
        changes.change_role(actor=self.actor, member=member, role=fields.get("role", member.role))
        if "reads_journal" in fields:
            changes.set_journal_access(actor=self.actor, member=member, reads_journal=fields["reads_journal"])

    def remove(self, row: Membership) -> None:
        changes.remove_member(actor=self.actor, member=row)


class InvitationSerializer(RowSerializer):
    role = serializers.ChoiceField(Role.choices, default=Role.MEMBER)
    link = serializers.CharField(read_only=True)

    class Meta:
        model = Invitation
        fields = ("id", "email", "role", "link", "expires_at", "created_at")
        read_only_fields = ("expires_at",)


class InvitationViewSet(Creates, Deletes):
    serializer_class = InvitationSerializer
    visible = invitations.visible_invitations

    def add(self, fields: dict[str, Any]) -> Invitation:
        return invitations.invite(actor=self.actor, **fields)

    def remove(self, row: Invitation) -> None:
        invitations.revoke_invitation(actor=self.actor, invitation=row)


class TokenSerializer(RowSerializer):
    token = serializers.CharField(source="secret", read_only=True, help_text="Empty except when it is made.")

    class Meta:
        model = ApiToken
        fields = ("id", "name", "member", "token", "is_read_only", "expires_at", "last_used_at", "created_at")
        read_only_fields = ("member", "last_used_at")


class TokenViewSet(Creates, Deletes):
    serializer_class = TokenSerializer
    visible = tokens.visible_tokens
    write_role = Role.VIEWER

    def add(self, fields: dict[str, Any]) -> ApiToken:
        return tokens.create_token(actor=self.actor, **fields)

    def present(self, row: Any) -> Any:
        return self.get_serializer(row).data

    def remove(self, row: ApiToken) -> None:
        tokens.revoke_token(actor=self.actor, token=row)


class OrganizationSerializer(RowSerializer):
    class Meta:
        model = Organization
        fields = ("name", "slug", "time_zone", "requires_two_factor", "transcript_days")
        read_only_fields = ("slug",)


class OrganizationProfileViewSet(OrganizationViewSet):
    @extend_schema(request=OrganizationSerializer, responses=OrganizationSerializer)
    @action(detail=False, methods=["get", "patch"])
    def profile(self, request: Request) -> Response:
        if request.method == "PATCH":
            update_organization(actor=self.actor, **self.parse(OrganizationSerializer, partial=True))
        return Response(OrganizationSerializer(current_organization()).data)
