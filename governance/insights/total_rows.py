"""The rule form's rows for totals: what is summed, for each what, in which period, and up to how much."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from django import forms

from governance.gate.building import argument
from governance.gate.models import Total
from governance.gate.shortfalls import period_in_words
from governance.gate.totals import MAX_EXPRESSION_LENGTH, MAX_TOTALS
from teamup.ground.errors import Invalid

PARTS = ("most", "sum", "per", "seconds")
# The names of each row's fields.
TOTAL_ROWS = [[f"total_{part}_{number}" for part in PARTS] for number in range(MAX_TOTALS)]
_PERIODS = {3600: "An hour", 86_400: "A day", 7 * 86_400: "A week", 30 * 86_400: "30 days"}
_TEXTS = {"most": ("At most", ""), "sum": ("Of the field", "Calls"), "per": ("For each", "All together")}


def total_fields(stored: Sequence[Total]) -> dict[str, forms.Field]:
    periods = {one.seconds: period_in_words(one.seconds) for one in stored if one.seconds} | _PERIODS
    choices = [("", "For ever"), *((str(seconds), periods[seconds]) for seconds in sorted(periods))]
    fields: dict[str, forms.Field] = {}
    for *text_names, period_name in TOTAL_ROWS:
        for name, (label, placeholder) in zip(text_names, _TEXTS.values(), strict=True):
            widget = forms.TextInput({"list": "arguments", "autocomplete": "off", "placeholder": placeholder})
            fields[name] = forms.CharField(
                label=label, required=False, max_length=MAX_EXPRESSION_LENGTH, widget=widget
            )
        fields[period_name] = forms.ChoiceField(label="In", required=False, choices=choices)
    return fields


def shown_totals(stored: Sequence[Total]) -> dict[str, str]:
    values: dict[str, str] = {}
    for names, total in zip(TOTAL_ROWS, stored, strict=False):
        texts = (total.most, "" if total.sum == "1" else total.sum, total.per, str(total.seconds or ""))
        values |= dict(zip(names, texts, strict=True))
    return values


def entered_totals(entered: Mapping[str, str], argument_names: Sequence[str]) -> list[dict[str, Any]]:
    """An argument can be given by its name alone. Anything else is CEL, as a number or a field's path is."""
    totals = []
    for names in TOTAL_ROWS:
        *texts, seconds = (entered.get(name, "") for name in names)
        if any(texts) or seconds:
            most, summed, per = (argument(text) if text in argument_names else text for text in texts)
            if re.fullmatch(r"[$€£]?[0-9.,]+", most) and not re.fullmatch(r"[0-9]+(\.[0-9]+)?", most):
                raise Invalid.field(names[0], "Write it as 1250.50, in the field's own unit.")
            totals.append(
                {"most": most, "sum": summed, "per": per, "seconds": int(seconds) if seconds else None}
            )
    return totals
