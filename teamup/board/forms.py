import json
from typing import Any

from django import forms

from teamup.board.models import (
    MAX_DOCUMENT_LENGTH,
    MAX_TEXT_LENGTH,
    MAX_TITLE_LENGTH,
    Priority,
    Stage,
    WorkItem,
)
from teamup.ground.decoding import unix_lines
from teamup.ground.errors import Conflict
from teamup.ground.journal.format import digest
from teamup.ground.web.forms import RowChoice, TextArea
from teamup.teams.models import Seat, Team


def seat_label(seat: Seat) -> str:
    return f"{seat.name} ({seat.member or seat.kind})"


class TextForm(forms.Form):
    title = forms.CharField(max_length=MAX_TITLE_LENGTH, widget=forms.TextInput({"autofocus": True}))
    description = TextArea(
        rows=8, max_length=MAX_TEXT_LENGTH, required=False, help_text="Markdown works here."
    )


class DetailsForm(forms.Form):
    priority = forms.ChoiceField(required=False, choices=[("", "None"), *Priority.choices])
    due_on = forms.DateField(
        label="Due", required=False, widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d")
    )
    labels = forms.CharField(
        required=False, max_length=1200, widget=forms.TextInput({"placeholder": "bug, billing"})
    )

    def clean_labels(self) -> list[str]:
        return self.cleaned_data["labels"].split(",")


class CardFilters(forms.Form):
    q = forms.CharField(required=False, widget=forms.HiddenInput)
    assignee = forms.ChoiceField(required=False)
    priority = forms.ChoiceField(required=False, choices=[("", "Any"), *Priority.choices])
    due = forms.ChoiceField(
        required=False, choices=[("", "Any time"), ("overdue", "Overdue"), ("week", "Within a week")]
    )
    label = forms.CharField(required=False)

    def __init__(self, data: Any, *, team: Team) -> None:
        super().__init__(data, auto_id="filter_%s")
        seats = team.seats.order_by("name").values_list("pk", "name")
        self.fields["assignee"].choices = [("", "Anyone"), ("me", "Me"), ("nobody", "Nobody"), *seats]  # type: ignore[attr-defined]


class EditForm(TextForm):
    """Carries a hash of each text as it was shown, so that saving never undoes someone else's change."""

    shown = forms.JSONField(widget=forms.HiddenInput, required=False)

    def __init__(self, data: Any, *, card: WorkItem) -> None:
        self.current = {name: getattr(card, name) for name in TextForm.base_fields}
        self.hashes = {name: _hash(text) for name, text in self.current.items()}
        super().__init__(data, initial={**self.current, "shown": self.hashes})

    def changes(self) -> dict[str, Any]:
        shown = self.cleaned_data["shown"] if isinstance(self.cleaned_data["shown"], dict) else self.hashes
        typed = {
            name: self.cleaned_data[name]
            for name in self.current
            if _hash(self.cleaned_data[name]) != shown.get(name)
        }
        if clashes := [name for name in typed if shown.get(name) != self.hashes[name]]:
            self.data = {
                **dict(self.data.items()),
                "shown": json.dumps(shown | {name: self.hashes[name] for name in clashes}),
            }
            raise Conflict(
                f"Someone changed the {clashes[0]} meanwhile. Save again to replace their text with yours."
            )
        return typed


def _hash(text: str) -> str:
    return digest(unix_lines(text).strip())


class PlacementForm(forms.Form):
    status = forms.ChoiceField(label="Column", required=False)
    seat = RowChoice(
        label="Assignee",
        describe=seat_label,
        required=False,
        empty_label="Nobody",
        help_text="An agent starts at once.",
    )

    def __init__(self, *args: Any, team: Team, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["status"].choices = team.columns.values_list("key", "name")  # type: ignore[attr-defined]
        self.fields["seat"].queryset = team.seats.select_related("member__user").order_by("name")  # type: ignore[attr-defined]


class NewWorkItemForm(PlacementForm, DetailsForm, TextForm):
    pass


class CommentForm(forms.Form):
    body = TextArea(label="Comment", rows=3, max_length=MAX_TEXT_LENGTH)


class DocumentForm(forms.Form):
    title = forms.CharField(max_length=MAX_TITLE_LENGTH)
    body = TextArea(
        rows=22, code=True, max_length=MAX_DOCUMENT_LENGTH, help_text="Markdown. Every save is a version."
    )
    based_on = forms.IntegerField(widget=forms.HiddenInput, initial=0)


class ColumnForm(forms.Form):
    name = forms.CharField(max_length=50)
    stage = forms.ChoiceField(label="Meaning", choices=Stage.choices)
