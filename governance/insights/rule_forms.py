from datetime import UTC, datetime, time
from typing import Any

from django import forms

from governance.actions.registry import Risk, all_actions
from governance.gate.building import TESTS, condition_of
from governance.gate.models import Rule
from teamup.ground.actors import Actor
from teamup.ground.models import Role
from teamup.ground.web.forms import DescribedChecks, DescribedRadios, TextArea
from teamup.members.changes import visible_members
from teamup.teams.scopes import ScopeChoices

ROWS = 4
_EFFECTS = (
    ("allow", "Allow: It needs no review, unless it is destructive."),
    ("hold", "Hold: It is reviewed, on any seat."),
    ("deny", "Deny: It is refused, and the agent is told."),
    ("raise_risk", "Raise the risk: It is treated as riskier than it is."),
)


class RuleForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Reviewers and agents see it as the reason.")
    scope = forms.ChoiceField(label="For", required=False)
    action = forms.ChoiceField(required=False)
    way = forms.ChoiceField(
        label="When", choices=[("rows", "These conditions all hold"), ("cel", "This CEL is true")]
    )
    when = TextArea(
        label="Condition",
        rows=3,
        code=True,
        required=False,
        max_length=2000,
        placeholder='risk == "publish" && arguments.amount > 100',
        help_text="Over action, risk, arguments, seat, team and run.",
    )
    effect = forms.ChoiceField(label="Then", choices=_EFFECTS, widget=DescribedRadios)
    risk = forms.ChoiceField(label="Raise it to", required=False, choices=Risk.choices[1:])
    approvals = forms.IntegerField(label="People who must approve", required=False, min_value=1, max_value=10)
    approvers = forms.MultipleChoiceField(
        label="Only these may approve",
        required=False,
        widget=DescribedChecks,
        help_text="Tick nobody for any reviewer.",
    )
    bars_asker = forms.BooleanField(label="Whoever asked for the work may not approve it", required=False)
    covers_outside_text = forms.BooleanField(
        label="Even after the agent has read text from outside",
        required=False,
        help_text="Such text can steer an agent. Pin where this action goes with a condition, such as “to is the card's own requester”.",
    )
    sample_percent = forms.IntegerField(
        label="Spot-check afterwards, in percent", required=False, min_value=0, max_value=100
    )
    ends_at = forms.DateField(
        label="Last day",
        required=False,
        widget=forms.DateInput({"type": "date"}),
        help_text="Leave it empty for no end.",
    )
    is_enabled = forms.BooleanField(label="Switched on", required=False)

    def __init__(self, data: Any, *, actor: Actor, rule: Rule) -> None:
        initial = {name: getattr(rule, name) for name in self.base_fields if hasattr(rule, name)} | {
            "scope": str(rule.seat_id or rule.team_id or ""),
            "way": "rows" if rule.conditions or rule.when in ("", "true") else "cel",
            "effect": rule.effect or Rule.Does.HOLD,
            "ends_at": rule.ends_at and rule.ends_at.date(),
            "is_enabled": rule.is_enabled or bool(rule.drafted_by),
        }
        for number, row in enumerate(rule.conditions):
            initial |= dict(zip(_row_names(number), row, strict=True))
        super().__init__(data, initial=initial)
        fields: dict[str, Any] = self.fields
        self.rule, self.scopes, self.actions = (
            rule,
            ScopeChoices(actor),
            {one.name: one for one in all_actions()},
        )
        fields["scope"].choices = self.scopes.choices
        fields["action"].choices = [
            ("", "Any action"),
            *((name, name) for name in dict.fromkeys([*self.actions, rule.action]) if name),
        ]
        reviewers = (
            visible_members(actor)
            .filter(role__in=(Role.REVIEWER, Role.ADMIN, Role.OWNER))
            .order_by("user__name")
        )
        fields["approvers"].choices = [(str(member.pk), str(member)) for member in reviewers]
        for number in range(ROWS):
            argument, test, value = _row_names(number)
            fields[argument] = forms.CharField(
                label="Argument",
                required=False,
                max_length=100,
                widget=forms.TextInput({"list": "arguments"}),
            )
            fields[test] = forms.ChoiceField(
                label="Test", required=False, choices=[(name, words) for name, (words, _) in TESTS.items()]
            )
            fields[value] = forms.CharField(label="Value", required=False, max_length=300)

    def rows(self) -> list[list[forms.BoundField]]:
        return [[self[name] for name in _row_names(number)] for number in range(ROWS)]

    def argument_names(self) -> list[str]:
        return sorted(
            {name for action in self.actions.values() for name in action.schema.get("properties", {})}
        )

    def rule_fields(self) -> dict[str, Any]:
        """What does not belong to the chosen effect is dropped."""
        entered, effect = self.cleaned_data, self.cleaned_data["effect"]
        is_hold, is_allow, last_day = effect == Rule.Does.HOLD, effect == Rule.Does.ALLOW, entered["ends_at"]
        rows = [[entered[name] for name in _row_names(number)] for number in range(ROWS)]
        rows = [
            [name, test or "is", value] for name, test, value in rows if name and entered["way"] == "rows"
        ]
        schemas = [action.schema for name, action in self.actions.items() if entered["action"] in ("", name)]
        return self.scopes.fields_for(entered["scope"]) | {
            **{name: entered[name] for name in ("name", "action", "effect", "is_enabled")},
            "conditions": rows,
            "when": condition_of(rows, schemas, allows=is_allow)
            if entered["way"] == "rows"
            else entered["when"],
            "risk": entered["risk"] if effect == Rule.Does.RAISE_RISK else "",
            "approvals": entered["approvals"] or 1 if is_hold else 1,
            "approvers": entered["approvers"] if is_hold else [],
            "bars_asker": is_hold and entered["bars_asker"],
            "covers_outside_text": is_allow and entered["covers_outside_text"],
            "sample_percent": entered["sample_percent"] or 0 if is_allow else 0,
            "ends_at": self.rule.ends_at
            if last_day == self.initial["ends_at"]
            else last_day and datetime.combine(last_day, time.max, UTC),
        }


class PolicyForm(forms.Form):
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


def _row_names(number: int) -> tuple[str, str, str]:
    return f"argument_{number}", f"test_{number}", f"value_{number}"
