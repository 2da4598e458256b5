from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from assembler.budgets import changes, usage
from assembler.budgets.counting import up_to_date
from assembler.budgets.models import Budget
from teamup.ground.actors import Actor
from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.text import dollars
from teamup.ground.web import charts
from teamup.ground.web.edits import EditForm
from teamup.ground.web.forms import posted, refusals_shown_on
from teamup.ground.web.links import org_url
from teamup.ground.web.pages import OrgRequest, page
from teamup.members.access import member_view
from teamup.teams.scopes import ScopeChoices


class BudgetForm(EditForm):
    scope = forms.ChoiceField(label="For", required=False)
    limit = forms.DecimalField(min_value=0, max_digits=18, decimal_places=6)
    unit = forms.ChoiceField(choices=Budget.Unit.choices)
    period = forms.ChoiceField(label="Each", choices=Budget.Period.choices)

    # A limit means nothing without its unit and period.
    edited_together = (("limit", "unit", "period"),)

    def __init__(self, data: Any, *, actor: Actor, budget: Budget | None) -> None:
        super().__init__(data, row=budget)
        self.scopes = ScopeChoices(actor)
        self.fields["scope"].choices = self.scopes.choices  # type: ignore[attr-defined]

    def stored_values(self, row: Budget) -> dict[str, Any]:
        return {
            "scope": row.payer,
            "limit": f"{row.limit.normalize():f}",
            "unit": row.unit,
            "period": row.period,
        }

    def budget_fields(self) -> dict[str, Any]:
        fields = dict(self.cleaned_data)
        return self.scopes.fields_for(fields.pop("scope")) | fields


@member_view(Role.ADMIN)
def budgets(request: OrgRequest) -> HttpResponse:
    form = BudgetForm(posted(request), actor=request.actor, budget=None)
    if form.is_valid():
        with refusals_shown_on(form):
            changes.create_budget(actor=request.actor, **form.budget_fields())
            return redirect(request.path)
    rows = [up_to_date(one) for one in changes.visible_budgets(request.actor).order_by("pk")]
    return page(request, "budgets/list.html", budgets=rows, form=form)


@member_view(Role.ADMIN)
def budget(request: OrgRequest, budget_id: UUID) -> HttpResponse:
    found = find(changes.visible_budgets(request.actor), budget_id)
    form = BudgetForm(posted(request), actor=request.actor, budget=found)
    if form.is_valid():
        with refusals_shown_on(form), form.saving():
            changes.update_budget(actor=request.actor, budget=found, **form.budget_fields())
            return redirect(org_url("budgets"))
    return page(request, "budgets/form.html", budget=up_to_date(found), form=form)


@member_view(Role.ADMIN, post_only=True)
def budget_delete(request: OrgRequest, budget_id: UUID) -> HttpResponse:
    changes.delete_budget(actor=request.actor, budget=find(changes.visible_budgets(request.actor), budget_id))
    return redirect(org_url("budgets"))


@member_view(Role.ADMIN)
def usage_page(request: OrgRequest) -> HttpResponseBase:
    period = request.GET["days"] if request.GET.get("days") in usage.PERIODS else "30"
    days = usage.last_days(int(period))
    charges = usage.charges_since(request.actor, days[0])
    if "csv" in request.GET:
        return usage.export(request, charges)
    total = usage.totals(charges)
    in_money = request.GET.get("unit", "usd" if total["usd"] else "tokens") == "usd"
    by_day = {row["name"]: row for row in usage.grouped(charges, "day")}
    columns = [_bar(f"{day:%-d %b}", by_day.get(day), in_money) for day in days]
    rankings = {
        by: charts.ranking(
            [_bar(row["name"] or "Outside any run", row, in_money) for row in usage.grouped(charges, by)]
        )
        for by in ("team", "seat", "model")
    }
    shown = {"by_day": charts.columns(columns, title="By day"), "rankings": rankings, "total": total}
    return page(
        request,
        "budgets/usage.html",
        periods=usage.PERIODS,
        period=period,
        unit="usd" if in_money else "tokens",
        **shown,
    )


def _bar(label: str, row: dict[str, Any] | None, in_money: bool) -> charts.Bar:
    if row is None:
        return charts.Bar(label, None, "")
    text = f"{row['tokens']:,}"
    if in_money:
        text = (
            "No known price"
            if row["usd"] is None
            else "At least " * bool(row["unpriced_calls"]) + dollars(row["usd"])
        )
    return charts.Bar(
        label, float(row["usd" if in_money else "tokens"] or 0), text, note=row.get("team_name", "")
    )
