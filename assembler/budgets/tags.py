from django import template

from assembler.budgets.models import Charge
from assembler.budgets.prices import priced
from assembler.budgets.usage import totals
from governance.insights.figures import Selection
from teamup.ground.text import dollars

register = template.Library()


@register.simple_tag
def cost_per_accepted(selection: Selection, accepted: int) -> str:
    """All that the runs cost, over the changes that took effect. Unknown is never shown as free."""
    charges = Charge.objects.filter(created_at__gte=selection.starts_at)
    charges = charges.filter(
        **{f"{name}_id": row.pk for name in ("team", "seat") if (row := getattr(selection, name))}
    )
    if selection.skill or selection.action:
        charges = charges.filter(source__in=selection.proposals().values("source"))
    spent = totals(priced(charges))
    if not accepted or spent["usd"] is None:
        return "Unknown" if accepted and spent["unpriced_calls"] else "–"
    return "≥ " * bool(spent["unpriced_calls"]) + dollars(spent["usd"] / accepted)
