from django import template

from assembler.budgets.models import Charge
from assembler.budgets.prices import priced
from assembler.budgets.usage import totals
from governance.insights.figures import Selection
from teamup.board.models import Stage
from teamup.ground.text import dollars

register = template.Library()


@register.simple_tag
def cost_per_accepted(selection: Selection, accepted: int) -> str:
    """All that the runs cost, over the changes that took effect."""
    return _cost_for_each(selection, accepted)


@register.simple_tag
def cost_per_finished_card(selection: Selection) -> str:
    """Over the finished cards that agents worked on in the period. Empty if it is not known."""
    finished = selection.proposals().filter(work_item__column__stage=Stage.DONE)
    cost = _cost_for_each(selection, finished.values("work_item").distinct().count())
    return cost if "$" in cost else ""


def _cost_for_each(selection: Selection, count: int) -> str:
    """Unknown is never shown as free."""
    charges = Charge.objects.filter(created_at__gte=selection.starts_at)
    charges = charges.filter(
        **{f"{name}_id": row.pk for name in ("team", "seat") if (row := getattr(selection, name))}
    )
    if selection.skill or selection.action:
        charges = charges.filter(source__in=selection.proposals().values("source"))
    spent = totals(priced(charges))
    if not count or spent["usd"] is None:
        return "Unknown" if count and spent["unpriced_calls"] else "–"
    return "≥ " * bool(spent["unpriced_calls"]) + dollars(spent["usd"] / count)
