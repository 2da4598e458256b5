from typing import Any

from django import forms
from django.http import QueryDict

from assembler.agents.models import Agent
from assembler.agents.pins import lock_agent
from skills.library.models import SkillVersion
from teamup.ground.web.edits import EditForm


def published_numbers(key: str) -> list[int]:
    published = SkillVersion.objects.filter(skill__key=key, is_draft=False)
    return list(published.order_by("-number").values_list("number", flat=True))


class PinForm(EditForm):
    """Which version of one skill an agent gets."""

    version = forms.TypedChoiceField(coerce=int, empty_value=None, required=False)

    def __init__(self, data: QueryDict | None, *, agent: Agent, key: str, numbers: list[int]) -> None:
        self.key = key
        super().__init__(data, row=agent, auto_id=f"%s_{agent.pk}")
        choices = [
            ("", "Follows the latest"),
            *((number, f"Pinned to version {number}") for number in numbers),
        ]
        pin = self.initial["version"]
        if pin and pin not in numbers:
            choices.append((pin, f"Version {pin} is gone: gets the latest"))
        field: Any = self.fields["version"]
        field.choices = choices
        field.widget.attrs |= {"class": "compact", "aria-label": f"Version for {agent.seat.name}"}

    def stored_values(self, row: Agent) -> dict[str, Any]:
        return {"version": row.pinned_skills.get(self.key)}

    def lock_row(self) -> Agent:
        return lock_agent(self.row)
