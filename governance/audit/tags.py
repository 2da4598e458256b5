from django import template

from governance.audit.sentences import sentence
from governance.proposals.models import Proposal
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
def changes_since(proposal: Proposal) -> list[str]:
    """What others did to its card after it was proposed. A run's own moves between columns are not journalled."""
    card_id = proposal.target_id or proposal.work_item_id
    if card_id is None:
        return []
    later = JournalEntry.objects.filter(subject=f"workitem:{card_id}", pk__gt=proposal.pk, code__in=_CHANGES)
    return [sentence(entry) for entry in later.exclude(chain=proposal.source).order_by("-pk")[:5]][::-1]
