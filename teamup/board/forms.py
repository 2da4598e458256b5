from collections.abc import Collection
from typing import Any

from django import forms
from django.db.models import Q
from django.http import QueryDict

from teamup.board.models import (
    MAX_DOCUMENT_LENGTH,
    MAX_TEXT_LENGTH,
    MAX_TITLE_LENGTH,
    Column,
    Document,
    Priority,
    Stage,
    WorkItem,
)
from teamup.board.queries import columns_of, with_key
from teamup.ground.ids import parse_id
from teamup.ground.rows import locked
from teamup.ground.web.edits import EditForm
from teamup.ground.web.forms import RowChoice, TextArea
from teamup.ground.web.list_fields import CommaSeparated
from teamup.teams.models import Seat, Team


def seat_label(seat: Seat) -> str:
    kind = seat.get_filler_display().lower() if seat.filler else seat.kind
    return f"{seat.name} ({seat.member or kind})"


class TextForm(EditForm):
    title = forms.CharField(max_length=MAX_TITLE_LENGTH, widget=forms.TextInput({"autofocus": True}))
    description = TextArea(
        rows=8, max_length=MAX_TEXT_LENGTH, required=False, help_text="Markdown works here."
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.row and self.row.has_plain_description:
            self.fields["description"].help_text = "This came as plain text, and is shown as it is written."


class DetailsForm(EditForm):
    priority = forms.ChoiceField(required=False, choices=[("", "None"), *Priority.choices])
    due_on = forms.DateField(
        label="Due",
        required=False,
        # The browser then refuses a year that is only half typed.
        widget=forms.DateInput({"type": "date", "min": "1900-01-01", "max": "9999-12-31"}, format="%Y-%m-%d"),
    )
    labels = CommaSeparated(
        required=False, max_length=1200, widget=forms.TextInput({"placeholder": "bug, billing"})
    )


class PlacementForm(EditForm):
    status = forms.ChoiceField(label="Column", required=False)
    seat = RowChoice(
        label="Assignee",
        describe=seat_label,
        required=False,
        empty_label="Nobody",
        help_text="An agent starts at once.",
        error_messages={"invalid_choice": "That seat is not on this team."},
    )

    def __init__(self, *args: Any, team: Team, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "status" in self.fields:
            self.fields["status"].choices = [(one.key, one.name) for one in columns_of.all(team.pk)]  # type: ignore[attr-defined]
        if "seat" in self.fields:
            self.fields["seat"].queryset = team.seats.select_related("member__user").order_by("name")  # type: ignore[attr-defined]


class NewWorkItemForm(PlacementForm, DetailsForm, TextForm):
    pass


class CardFieldsForm(PlacementForm, DetailsForm):
    """Some of the fields beside a card. Its page has one such form for each, so that each saves by itself."""

    parent = forms.CharField(
        required=False,
        max_length=50,
        widget=forms.TextInput(
            {"placeholder": "A card's key", "list": "parent-choices", "autocomplete": "off"}
        ),
    )

    def __init__(self, data: QueryDict | None, *, card: WorkItem, names: Collection[str]) -> None:
        # Django copies each of these, which is most of what making a form costs.
        wanted = {name: field for name, field in self.base_fields.items() if name in names}
        self.base_fields = wanted  # type: ignore[misc]
        super().__init__(data, row=card, team=card.team)

    def stored_values(self, row: WorkItem) -> dict[str, Any]:
        return {
            "status": row.status,
            "seat": row.seat_id,
            "priority": row.priority,
            "due_on": row.due_on,
            "labels": row.labels,
            "parent": row.parent.key if row.parent else "",
        }

    def clean_parent(self) -> WorkItem | None:
        named = self.cleaned_data["parent"]
        if not named:
            return None
        parent = self.row.team.work_items.filter(with_key(named) or Q(pk=parse_id(named))).first()
        if parent is None:
            raise forms.ValidationError(
                f"This board has no card {named}. Give a key, such as {self.row.team.key}-1."
            )
        return parent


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

    @property
    def chosen(self) -> dict[str, str]:
        """The filters that are set, which a search keeps."""
        return {field.name: field.data for field in self if field.data and field.name != "q"}


class CommentForm(EditForm):
    body = TextArea(label="Comment", rows=3, max_length=MAX_TEXT_LENGTH)


class CommentEditForm(EditForm):
    body = TextArea(
        label="Comment",
        rows=8,
        max_length=MAX_TEXT_LENGTH,
        help_text="Markdown works here. An edit starts no agent: mention one in a new comment.",
    )
    body.widget.attrs["autofocus"] = True

    def lock_row(self) -> Any:
        locked(self.row.work_item)
        return super().lock_row()


class DocumentForm(EditForm):
    title = forms.CharField(max_length=MAX_TITLE_LENGTH)
    body = TextArea(
        rows=22, code=True, max_length=MAX_DOCUMENT_LENGTH, help_text="Markdown. Every save is a version."
    )
    # The version that the writer knows of. A new document has no row to compare with, so its page sends 0,
    # and is told if the title is taken. A script can send it for an edit too.
    based_on = forms.IntegerField(widget=forms.HiddenInput, required=False, initial=0)

    def __init__(self, data: QueryDict | None, *, row: Document | None) -> None:
        super().__init__(data, row=row)
        if row and data is not None and "title" not in data:
            self.fields["title"].disabled = True

    def stored_values(self, row: Document) -> dict[str, Any]:
        return {"title": row.title, "body": row.latest.body if row.latest else "", "based_on": None}

    def lock_row(self) -> Any:
        locked(self.row.work_item)
        return super().lock_row()


class ColumnForm(EditForm):
    name = forms.CharField(max_length=50)
    stage = forms.ChoiceField(label="Meaning", choices=Stage.choices)


class ColumnRowForm(ColumnForm):
    """One of the rows on a team's Columns page."""

    seat = RowChoice(
        label="Taken by",
        describe=lambda seat: f"{seat.name} takes it",
        required=False,
        empty_label="Nobody takes it",
    )

    def __init__(self, data: QueryDict | None, *, row: Column) -> None:
        super().__init__(data, row=row, auto_id=f"column-{row.key}-%s")
        self.fields["seat"].queryset = row.team.seats.order_by("name")  # type: ignore[attr-defined]
        for name, attributes in {
            "name": {"class": "grow", "aria-label": f"Name of {row.name}"},
            "stage": {"class": "compact", "aria-label": f"Meaning of {row.name}"},
            "seat": {"class": "compact", "aria-label": f"Who takes what enters {row.name}"},
        }.items():
            self.fields[name].widget.attrs.update(attributes)
        # A script may leave these out.
        for name in ("name", "stage"):
            self.fields[name].disabled = data is not None and name not in data

    def stored_values(self, row: Column) -> dict[str, Any]:
        return {"name": row.name, "stage": row.stage, "seat": row.seat_id}

    def lock_row(self) -> Any:
        locked(self.row.team)
        return super().lock_row()
