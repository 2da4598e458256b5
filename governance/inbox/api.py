from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from governance.inbox import channels, items
from governance.inbox.models import Channel, InboxItem, Notification, Preference
from teamup.ground.api.fields import Reference, RowSerializer
from teamup.ground.api.views import Collection, Creates, Deletes, Updates
from teamup.ground.models import Role
from teamup.teams.access import visible_teams


class InboxItemSerializer(RowSerializer):
    subject = serializers.CharField(
        source="subject_id", help_text="The id of the proposal, or whatever its kind names."
    )
    claimed_by = serializers.CharField(source="claimant", allow_null=True)
    headline = serializers.SerializerMethodField(
        help_text="A proposal's effect in words. Empty if it quotes a lookup that you may not see."
    )

    class Meta:
        model = InboxItem
        fields = (
            *(
                "id",
                "kind",
                "subject",
                "team",
                "seat",
                "work_item",
                "title",
                "headline",
                "summary",
                "reason",
                "warning",
                "risk",
                "group",
            ),
            *("claimed_by", "due_at", "told", "status", "outcome", "closed_by", "closed_at", "created_at"),
        )

    def get_headline(self, item: InboxItem) -> str:
        return item.headline if items.may_read_headline(self.context["actor"], item) else ""


class InboxItemViewSet(Collection):
    serializer_class = InboxItemSerializer
    visible = items.visible_items
    write_role = Role.MEMBER
    filters = ("status", "kind", "team", "seat", "risk", "group")

    @extend_schema(request=None, responses={200: InboxItemSerializer})
    @action(detail=True, methods=["post", "delete"])
    def claim(self, request: Request, id: str) -> Response:
        """Tells the others, for half an hour, that you are on it."""
        item = self.get_object()
        items.claim(actor=self.actor, item=item, is_mine=request.method == "POST")
        return Response(self.present(item))


class ChannelSerializer(RowSerializer):
    team = Reference(visible_teams, optional=True)
    url = serializers.CharField(write_only=True, max_length=2000)
    secret = serializers.CharField(
        read_only=True, help_text="A webhook's signing secret. Empty except when it is made."
    )

    class Meta:
        model = Channel
        fields = ("id", "name", "kind", "team", "url", "host", "secret", "is_enabled", "created_at")


class ChannelViewSet(Creates, Updates, Deletes):
    serializer_class = ChannelSerializer
    visible = channels.visible_channels
    fixed_fields = ("kind",)

    def add(self, fields: dict[str, Any]) -> Channel:
        return channels.add_channel(actor=self.actor, **fields)

    def present(self, row: Any) -> Any:
        return self.get_serializer(row).data

    def change(self, row: Channel, fields: dict[str, Any]) -> None:
        channels.update_channel(actor=self.actor, channel=row, **fields)

    def remove(self, row: Channel) -> None:
        channels.delete_channel(actor=self.actor, channel=row)


class NotificationSerializer(RowSerializer):
    class Meta:
        model = Notification
        fields = ("id", "channel", "member", "item", "news", "status", "attempts", "error", "created_at")


class PreferenceSerializer(RowSerializer):
    class Meta:
        model = Preference
        fields = ("mail", "digest_hour")


class NotificationViewSet(Collection):
    serializer_class = NotificationSerializer
    visible = channels.visible_notifications
    write_role = Role.VIEWER
    filters = ("status", "channel")

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def resend(self, request: Request, id: str) -> Response:
        notification = self.get_object()
        channels.resend(actor=self.actor, notification=notification)
        return Response(self.present(notification))

    @extend_schema(request=PreferenceSerializer, responses=PreferenceSerializer)
    @action(detail=False, methods=["get", "patch"])
    def preference(self, request: Request) -> Response:
        """The token's holder's own."""
        if request.method == "PATCH":
            channels.set_preference(actor=self.actor, **self.parse(PreferenceSerializer, partial=True))
        return Response(PreferenceSerializer(channels.preference_of(self.actor)).data)
