"""A budget that is spent, or nearly so, as an inbox item."""

from django import forms
from django.contrib import messages

from assembler.budgets.changes import acknowledge_warning, update_budget
from assembler.budgets.counting import up_to_date
from assembler.budgets.models import Budget
from governance.inbox.kinds import Next, Shown
from governance.inbox.models import InboxItem
from teamup.ground.errors import Invalid
from teamup.ground.web.forms import posted, refusals_shown_on
from teamup.ground.web.pages import OrgRequest


class LimitForm(forms.Form):
    limit = forms.DecimalField(label="New limit", min_value=0, max_digits=18, decimal_places=6)


def budget_detail(request: OrgRequest, item: InboxItem) -> Shown:
    budget, form = Budget.objects.filter(pk=item.subject_id).first(), LimitForm(posted(request))
    if "seen" in request.POST:
        acknowledge_warning(actor=request.actor, budget_id=item.subject_id)
        return Next()
    if budget and form.is_valid():
        with refusals_shown_on(form):
            if form.cleaned_data["limit"] <= budget.limit:
                raise Invalid.field("limit", f"Give more than the present {budget.amount(budget.limit)}.")
            messages.success(
                request, f"Raised. {update_budget(actor=request.actor, budget=budget, **form.cleaned_data)}."
            )
            return Next()
    return {"budget": budget and up_to_date(budget), "form": form}
