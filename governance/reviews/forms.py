"""The form for editing a proposal, built from its action's schema."""

from typing import Any

from django import forms

from governance.actions.registry import Arguments
from governance.reviews.models import MAX_NOTE_LENGTH
from teamup.ground.web.forms import TextArea

_ONE_LINE_LENGTH = 500


class Lines(TextArea):
    """A list of strings, one to a line."""

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> Any:
        return [line.strip() for line in super().clean(value).split("\n") if line.strip()]


class ArgumentsForm(forms.Form):
    prefix = "argument"

    def __init__(self, data: Any, *, schema: dict[str, Any], arguments: Arguments) -> None:
        super().__init__(data, initial=arguments, use_required_attribute=False)
        self.arguments, self.required = arguments, schema.get("required", ())
        for name, part in schema.get("properties", {}).items():
            self.fields[name] = _field(name, part, arguments.get(name), name in self.required)

    def edited_arguments(self) -> Arguments:
        """A field that was not touched keeps its exact value, whatever a browser does to white space."""
        arguments = dict(self.arguments)
        for name, value in self.cleaned_data.items():
            if _as_shown(value) == _as_shown(self.arguments.get(name)):
                continue
            if value in (None, "", []) and name not in self.required:
                del arguments[name]
            else:
                arguments[name] = value
        return arguments


class DecisionForm(forms.Form):
    fingerprint = forms.CharField(widget=forms.HiddenInput)
    decision = forms.ChoiceField(choices=[(name, name) for name in ("approve", "edit", "reject")])
    note = TextArea(
        rows=1,
        required=False,
        max_length=MAX_NOTE_LENGTH,
        placeholder="Note: what should change next time?",
    )
    note.widget.attrs["data-key"] = "n"


def _field(name: str, schema: dict[str, Any], value: Any, required: bool) -> forms.Field:
    common: dict[str, Any] = {"label": name.replace("_", " ").capitalize(), "required": required}
    if schema.get("type") == "array":
        return Lines(rows=min(len(value or ()) + 2, 16), help_text="One on each line.", **common)
    common["help_text"] = "" if required else schema.get("description", "")
    if schema.get("maxLength", 0) > _ONE_LINE_LENGTH or "\n" in (value or ""):
        return TextArea(rows=min(max((value or "").count("\n") + 3, 4), 20), **common)
    return forms.CharField(**common)


def _as_shown(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(
            line.strip() for part in value for line in _as_shown(part).split("\n") if line.strip()
        )
    return "" if value is None else str(value).replace("\r\n", "\n").replace("\r", "\n").strip()
