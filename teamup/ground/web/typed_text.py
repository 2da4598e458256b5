"""What a person typed into a form that could not be saved, so that an error page can give it back."""

from django.http import HttpRequest

# The fields in which people write at length, with their labels. Only these are ever shown,
# so a password, a key or a token is not, whatever a later form calls it.
WRITTEN_FIELDS = {
    "title": "Title",
    "name": "Name",
    "description": "Description",
    "description_template": "Description",
    "input_schema": "Schema",
    "body": "Text",
    "text": "Text",
    "source": "Text",
    "instructions": "Instructions",
    "when": "Condition",
    "answer": "Answer",
    "note": "Note",
}
# The fields of a proposal's edit are named after its action's arguments.
_ARGUMENT_PREFIX = "argument-"


def typed_texts(request: HttpRequest) -> list[tuple[str, str]]:
    """Each field's label and text."""
    # Without the CSRF check, another site could have its own words shown on our page.
    if request.method != "POST" or not getattr(request, "csrf_processing_done", False):
        return []
    labels = dict(WRITTEN_FIELDS)
    if request.POST.get("decision") == "edit":
        arguments = [name for name in request.POST if name.startswith(_ARGUMENT_PREFIX)]
        labels |= {name: name.removeprefix(_ARGUMENT_PREFIX).capitalize() for name in arguments}
    return [(label, text) for name, label in labels.items() if (text := request.POST.get(name, "")).strip()]
