from datetime import timedelta

from django import template
from django.db.models import QuerySet

from governance.insights.models import Replay
from governance.proposals.models import Proposal

register = template.Library()
SHOWN_REGRETS = 20


@register.simple_tag
def first_regrets(replay: Replay) -> QuerySet[Proposal]:
    return (
        Proposal.objects.filter(pk__in=replay.regrets[:SHOWN_REGRETS])
        .select_related("work_item__team")
        .order_by("pk")
    )


@register.filter
def percent(share: float | None) -> str:
    """Only all is 100%, and only none is 0%."""
    if share is None:
        return "–"
    if 0 < share < 0.01:
        return "<1%"
    return f"{min(share, 0.99) if share < 1 else share:.0%}"


@register.filter
def span(length: timedelta | None) -> str:
    seconds = length.total_seconds() if length is not None else None
    if seconds is None:
        return "–"
    unit, size = next(
        (pair for pair in (("d", 86_400), ("h", 3600), ("min", 60)) if seconds >= pair[1] * 2), ("s", 1)
    )
    return f"{seconds / size:.0f} {unit}"
