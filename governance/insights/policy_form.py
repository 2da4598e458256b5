from typing import Any

from django import forms

from governance.gate.models import ReviewPolicy
from governance.gate.rules import lock_policy
from teamup.ground.web.edits import EditForm

SECONDS_IN_AN_HOUR = 3600


class PolicyForm(EditForm):
    deadline_hours = forms.FloatField(
        label="Hours until a held proposal expires",
        min_value=0.01,
        max_value=8784,
        required=False,
        help_text="Reviewers are reminded halfway, and admins are told at four fifths. Expiry refuses it. Empty means never.",
    )
    undo_seconds = forms.IntegerField(
        label="Seconds to undo an approval",
        min_value=0,
        max_value=600,
        help_text="An approved outside action waits this long.",
    )
    bar_percent = forms.IntegerField(
        label="Bar for earned autonomy, in percent",
        min_value=50,
        max_value=100,
        help_text="A rule is suggested once this share is approved untouched, with 95% confidence.",
    )
    sample_percent = forms.IntegerField(
        label="Spot checks, in percent",
        min_value=1,
        max_value=100,
        help_text="Of what a newly earned rule lets through.",
    )
    drafts_skills = forms.BooleanField(
        label="Draft better skills from corrections",
        required=False,
        help_text="The team's model drafts one and rehearses it, at most daily for each skill, within your budgets.",
    )
    notifies_with_lookups = forms.BooleanField(
        label="Notifications may quote looked-up values",
        required=False,
        help_text="Such as an order's price, in an action's sentence. Whoever reads a channel then sees them.",
    )

    def stored_values(self, row: ReviewPolicy) -> dict[str, Any]:
        hours = row.deadline_seconds and f"{row.deadline_seconds / SECONDS_IN_AN_HOUR:g}"
        return super().stored_values(row) | {"deadline_hours": hours}

    def lock_row(self) -> ReviewPolicy:
        return lock_policy()

    def policy_changes(self) -> dict[str, Any]:
        changes = self.changes
        if "deadline_hours" in changes:
            hours = changes.pop("deadline_hours")
            changes["deadline_seconds"] = hours and round(hours * SECONDS_IN_AN_HOUR)
        return changes
