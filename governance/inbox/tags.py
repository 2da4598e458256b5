from uuid import UUID

from django import template

from governance.inbox.items import waiting_for
from governance.inbox.models import InboxItem
from teamup.ground.actors import Actor

register = template.Library()


@register.simple_tag
def inbox_count(actor: Actor) -> int:
    return waiting_for(actor).count()


@register.simple_tag
def inbox_item_about(subject_id: UUID) -> InboxItem | None:
    return InboxItem.objects.filter(subject_id=subject_id).order_by("-pk").first()
