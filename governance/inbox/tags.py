from uuid import UUID

from django import template
from django.db.models import QuerySet

from governance.inbox.items import visible_items, waiting_for
from governance.inbox.models import InboxItem
from teamup.ground.actors import Actor
from teamup.ground.db.prepared import prepared
from teamup.ground.rows import COUNT_CAP

register = template.Library()


@prepared
def _waiting_up_to_cap(actor: Actor) -> QuerySet[InboxItem, str]:
    """As `count_up_to_cap` reads them. The column is one that needs no conversion."""
    return waiting_for(actor).order_by("created_at").values_list("status", flat=True)[: COUNT_CAP + 1]


@register.simple_tag
def inbox_count(actor: Actor) -> int:
    return len(_waiting_up_to_cap.all(actor))


@register.simple_tag
def inbox_item_about(actor: Actor, subject_id: UUID) -> InboxItem | None:
    return visible_items(actor).filter(subject_id=subject_id).order_by("-pk").first()
