"""What only admins can mend, as inbox items: a budget, a missing price and a broken connection."""

from typing import Any

from django import forms
from django.contrib import messages
from django.template.defaultfilters import pluralize

from assembler.budgets.changes import acknowledge_warning, update_budget
from assembler.budgets.ledger import BUDGET_KIND, WARNING_KIND, up_to_date
from assembler.budgets.models import Budget
from assembler.providers.changes import update_connection
from assembler.providers.models import ModelConnection
from assembler.runs import outages
from assembler.runs.models import CONNECTION_KIND, Run, Status
from assembler.runs.spending import PRICE_KIND
from governance.inbox.kinds import Next, Shown, inbox_kind
from governance.inbox.models import InboxItem
from teamup.ground.errors import Invalid
from teamup.ground.web.forms import posted, refusals_shown_on
from teamup.ground.web.pages import OrgRequest

SHOWN_RUNS = 10


class LimitForm(forms.Form):
    limit = forms.DecimalField(label="New limit", min_value=0, max_digits=18, decimal_places=6)


class PriceForm(forms.Form):
    input_price = forms.DecimalField(
        label="A million tokens in, in US dollars", min_value=0, max_digits=12, decimal_places=6
    )
    output_price = forms.DecimalField(
        label="A million tokens out", min_value=0, max_digits=12, decimal_places=6
    )


def _waiting_runs(item: InboxItem) -> dict[str, Any]:
    if not item.is_open:
        return {}
    runs = Run.objects.filter(status=Status.WAITING, waits_on=item.subject_id)
    shown = runs.select_related("work_item__team").order_by("pk")[:SHOWN_RUNS]
    return {"runs": shown, "run_count": runs.count()}


@inbox_kind(BUDGET_KIND)
@inbox_kind(WARNING_KIND)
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
    return {"budget": budget and up_to_date(budget), "form": form, **_waiting_runs(item)}


@inbox_kind(PRICE_KIND)
def price_detail(request: OrgRequest, item: InboxItem) -> Shown:
    connection, form = ModelConnection.objects.filter(pk=item.subject_id).first(), PriceForm(posted(request))
    if connection and form.is_valid():
        with refusals_shown_on(form):
            update_connection(actor=request.actor, connection=connection, **form.cleaned_data)
            messages.success(request, "The price is saved, and the runs go on.")
            return Next()
    return {"connection": connection, "form": form, **_waiting_runs(item)}


@inbox_kind(CONNECTION_KIND)
def connection_detail(request: OrgRequest, item: InboxItem) -> Shown:
    connection = ModelConnection.objects.filter(pk=item.subject_id).first()
    if connection and request.method == "POST":
        if count := outages.settle_outage(
            actor=request.actor, connection=connection, retry="retry" in request.POST
        ):
            messages.success(request, f"Trying {count} run{pluralize(count)} again.")
        return Next()
    failed = outages.failed_runs(item.subject_id, item.created_at) if item.is_open else []
    return {"connection": connection, "runs": failed[:SHOWN_RUNS], "run_count": len(failed)}
