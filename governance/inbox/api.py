from rest_framework import serializers

from governance.inbox.items import visible_items
from governance.inbox.models import InboxItem
from teamup.ground.api.views import Collection


class InboxItemSerializer(serializers.ModelSerializer):
    subject = serializers.CharField(
        source="subject_id", help_text="The id of the proposal, or whatever its kind names."
    )

    class Meta:
        model = InboxItem
        fields = (
            *("id", "kind", "subject", "team", "work_item", "title", "summary", "reason"),
            *("status", "outcome", "closed_by", "closed_at", "created_at"),
        )


class InboxItemViewSet(Collection):
    serializer_class = InboxItemSerializer
    visible = visible_items
    filters = ("status", "kind", "team")
