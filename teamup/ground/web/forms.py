from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest, QueryDict

from teamup.ground.errors import Conflict, Invalid, Refused
from teamup.ground.ids import parse_id


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


class TextArea(forms.CharField):
    def __init__(self, *, rows: int = 4, code: bool = False, placeholder: str = "", **kwargs: Any) -> None:
        attrs = {"rows": rows, "class": "code" if code else False, "placeholder": placeholder or False}
        super().__init__(widget=forms.Textarea(attrs), **kwargs)

    def to_python(self, value: Any) -> str:
        # Browsers send CRLF, which would make untouched text look edited.
        return (super().to_python(value) or "").replace("\r\n", "\n")

    def widget_attrs(self, widget: forms.Widget) -> dict[str, Any]:
        # No maxlength: the browser would cut pasted text without a word.
        return {}


class DescribedRadios(forms.RadioSelect):
    """Shows a label written as "Name: explanation" on two lines."""

    template_name = "forms/choices.html"


class DescribedChecks(forms.CheckboxSelectMultiple):
    template_name = "forms/choices.html"


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


@contextmanager
def refusals_shown_on(form: forms.BaseForm) -> Iterator[None]:
    """Puts a refusal on the form, so that the page is shown again with what was typed."""
    try:
        yield
    except (Invalid, Conflict) as refusal:
        show_refusal(form, refusal)


def show_refusal(form: forms.BaseForm, refusal: Refused) -> None:
    visible = [name for name, field in form.fields.items() if not field.widget.is_hidden]
    for name, notes in refusal.fields.items():
        if field := next((part for part in name.split(".") if part in visible), None):
            form.add_error(field, notes)
        else:
            form.add_error(None, refusal.about_field(name))
    if not refusal.fields:
        form.add_error(None, refusal.for_people)


class RowChoice(forms.ModelChoiceField):
    """A choice of rows, whose queryset the form sets once it knows who is asking."""

    def __init__(self, *, describe: Callable[[Any], str] = str, **kwargs: Any) -> None:
        super().__init__(queryset=None, **kwargs)
        self.describe = describe

    def label_from_instance(self, obj: Any) -> str:
        return self.describe(obj)

    def to_python(self, value: Any) -> Any:
        if value and not parse_id(value):
            raise forms.ValidationError(self.error_messages["invalid_choice"])
        return super().to_python(value)


class Lines(TextArea):
    """A list of strings, one to a line."""

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> Any:
        return [line.strip() for line in super().clean(value).split("\n") if line.strip()]
