from typing import Any

from django import forms

from assembler.agents.changes import AgentFields
from assembler.agents.models import MAX_INSTRUCTIONS_LENGTH, Agent
from assembler.agents.seat_templates import SeatTemplate
from assembler.providers.changes import visible_connections
from governance.actions.registry import all_actions
from skills.library.models import Skill
from skills.starters import starter_sources
from teamup.ground.actors import Actor
from teamup.ground.web.forms import DescribedChecks, DescribedRadios, RowChoice, TextArea
from teamup.members.changes import visible_members
from teamup.teams.models import Autonomy, Seat

KINDS = (
    ("agent", "An agent: It works on the cards that it is given."),
    ("person", "A person: A member of this organization."),
    ("open", "Nobody yet: An open seat."),
)
AUTONOMIES = (
    (Autonomy.SUPERVISED, "Supervised: Every change is reviewed."),
    (Autonomy.GATED, "Gated: Comments and documents go through. The rest is reviewed."),
    (Autonomy.AUTONOMOUS, "Autonomous: Only destructive actions are reviewed."),
)


class SeatForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="The role, such as Spec writer.")
    kind = forms.ChoiceField(label="Filled by", choices=KINDS, widget=DescribedRadios)
    member = RowChoice(label="Person", required=False)
    model_connection = RowChoice(label="Model", required=False, empty_label=None)
    fallback_connection = RowChoice(label="Fallback", required=False, empty_label="None")
    autonomy = forms.ChoiceField(choices=AUTONOMIES, widget=DescribedRadios)
    instructions = TextArea(rows=4, required=False, max_length=MAX_INSTRUCTIONS_LENGTH)
    primary_skill = forms.ChoiceField(required=False, help_text="Its instructions are in every prompt.")
    skills = forms.MultipleChoiceField(
        label="More skills",
        required=False,
        widget=DescribedChecks,
        help_text="The agent reads these when it needs them.",
    )
    actions = forms.MultipleChoiceField(
        label="Actions that it may propose", required=False, widget=DescribedChecks
    )
    slug = forms.CharField(max_length=50, required=False, help_text="What scripts and other agents call it.")
    max_steps = forms.IntegerField(label="Step limit", required=False, help_text="Model calls in one run.")

    def __init__(
        self, data: Any, *, actor: Actor, seat: Seat | None = None, template: SeatTemplate | None = None
    ) -> None:
        super().__init__(data, initial=_initial(seat, template))
        fields: dict[str, Any] = self.fields
        own = [self.initial["primary_skill"], *self.initial["skills"]]
        keys = sorted({*Skill.objects.values_list("key", flat=True), *starter_sources()})
        # The agent's own come first, so that saving keeps their order.
        fields["skills"].choices = [(key, key) for key in dict.fromkeys([*own, *keys]) if key]
        fields["primary_skill"].choices = [("", "None"), *sorted(fields["skills"].choices)]
        fields["actions"].choices = [
            (one.name, f"{one.verb.capitalize()}: {one.risk}") for one in all_actions()
        ]
        fields["member"].queryset = visible_members(actor).order_by("user__name")
        for name in ("model_connection", "fallback_connection"):
            fields[name].queryset = visible_connections(actor).order_by("-pk")

    def clean(self) -> None:
        needed = {"agent": "model_connection", "person": "member"}.get(self.cleaned_data.get("kind", ""))
        if needed and needed not in self.errors and not self.cleaned_data.get(needed):
            self.add_error(needed, "Choose one.")

    def seat_fields(self) -> dict[str, Any]:
        entered = self.cleaned_data
        agent = {name: entered[name] for name in AgentFields.__annotations__ if name in entered}
        agent["skills"] = [key for key in (entered["primary_skill"], *entered["skills"]) if key]
        agent["max_steps"] = (
            self.initial["max_steps"] if entered["max_steps"] is None else entered["max_steps"]
        )
        return {
            **{name: entered[name] for name in ("name", "slug", "autonomy")},
            "member": entered["member"] if entered["kind"] == "person" else None,
            "agent": agent if entered["kind"] == "agent" else None,
        }


def _initial(seat: Seat | None, template: SeatTemplate | None) -> dict[str, Any]:
    agent = getattr(seat, "agent", None) or Agent()
    values = {
        name: agent.serializable_value(name) for name in AgentFields.__annotations__ if name != "actions"
    }
    values |= {
        "kind": "agent",
        "autonomy": Autonomy.SUPERVISED,
        "actions": [one.name for one in all_actions()],
    }
    if template:
        values |= {name: getattr(template, name) for name in ("name", "instructions", "skills", "actions")}
    if seat:
        values |= {name: seat.serializable_value(name) for name in ("name", "slug", "autonomy", "member")}
        values |= {"kind": seat.kind, "actions": seat.actions if seat.filler else values["actions"]}
    primary, *others = values["skills"] or [""]
    return values | {"primary_skill": primary, "skills": others}
