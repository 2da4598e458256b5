from uuid import UUID

from django import template

from governance.inbox.items import visible_items, waiting_for
from governance.inbox.models import InboxItem
from teamup.ground.actors import Actor
from teamup.ground.rows import count_up_to_cap

register = template.Library()


@register.simple_tag
def inbox_count(actor: Actor) -> int:
    return count_up_to_cap(waiting_for(actor), "created_at")


@register.simple_tag
def inbox_item_about(actor: Actor, subject_id: UUID) -> InboxItem | None:
    return visible_items(actor).filter(subject_id=subject_id).order_by("-pk").first()
