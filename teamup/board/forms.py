from typing import Any

from django import forms

from teamup.board.models import MAX_DOCUMENT_LENGTH, MAX_TEXT_LENGTH, MAX_TITLE_LENGTH, Stage
from teamup.ground.web.forms import RowChoice, TextArea
from teamup.teams.models import Seat, Team


def seat_label(seat: Seat) -> str:
    return f"{seat.name} ({seat.member or seat.kind})"


class TextForm(forms.Form):
    title = forms.CharField(max_length=MAX_TITLE_LENGTH, widget=forms.TextInput({"autofocus": True}))
    description = TextArea(
        rows=8, max_length=MAX_TEXT_LENGTH, required=False, help_text="Markdown works here."
    )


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


class NewWorkItemForm(PlacementForm, TextForm):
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
