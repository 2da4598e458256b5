from uuid import UUID

from django import template
from django.db.models import QuerySet
from django.utils import timezone

from governance.audit.sentences import sentence
from governance.proposals.models import Proposal
from teamup.ground.db.prepared import prepared
from teamup.ground.models import JournalEntry

register = template.Library()
_CHANGES = (
    "work_item.changed",
    "comment.added",
    "document.written",
    "comment.changed",
    "comment.deleted",
    "document.renamed",
    "document.deleted",
)


@register.simple_tag
def clock_of(entry: JournalEntry) -> dict[str, str]:
    """An entry's time in the four forms that its line shows. Django's `date` filter is slow for a page of them."""
    local = timezone.localtime(entry.created_at)
    return {
        "exact": local.isoformat(),
        "day": f"{local.day} {local:%b}",
        "year_and_time": f"{local:%Y, %H:%M:%S}",
        "in_full": f"{local.day} {local:%B %Y, %H:%M:%S %Z}",
    }


@prepared
def _latest_changes(
    subject: str, after_id: UUID, own_chain: str, codes: tuple[str, ...]
) -> QuerySet[JournalEntry]:
    later = JournalEntry.objects.filter(subject=subject, pk__gt=after_id, code__in=codes)
    return later.exclude(chain=own_chain).order_by("-pk")[:5]


@register.simple_tag
def changes_since(proposal: Proposal) -> list[str]:
    """What others did to its card after it was proposed. A run's own moves between columns are not journalled."""
    card_id = proposal.target_id or proposal.work_item_id
    if card_id is None:
        return []
    latest = _latest_changes.all(f"workitem:{card_id}", proposal.pk, proposal.source, _CHANGES)
    return [sentence(entry) for entry in reversed(latest)]
