"""Form fields that hold a list of separate items, which two people can change without a clash."""

from typing import Any

from django import forms


class CommaSeparated(forms.CharField):
    """A list of short texts, typed on one line."""

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return _split(super().clean(value))


def holds_items(field: forms.Field) -> bool:
    return isinstance(field, CommaSeparated | forms.MultipleChoiceField)


def items_in(field: forms.Field, posted: list[str]) -> list[str]:
    """The items in what a browser posts for the field."""
    return _split(",".join(posted)) if isinstance(field, CommaSeparated) else posted


def as_posted(field: forms.Field, items: list[str]) -> list[str]:
    """What a browser would post for these items."""
    if isinstance(field, CommaSeparated):
        return [field.prepare_value(items)]
    # Ticks come in the page's order. One that is no longer on offer goes last, and the field refuses it.
    offered = [str(value) for value, _ in getattr(field, "choices", ())]
    return [one for one in offered if one in items] + [one for one in items if one not in offered]


def _split(line: str) -> list[str]:
    return [item.strip() for item in line.split(",") if item.strip()]
