from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect

from assembler.learning.embedding import current_embeddings, set_embeddings, unembedded
from assembler.learning.models import Embeddings
from assembler.providers.changes import visible_connections
from teamup.ground.models import Role
from teamup.ground.web.forms import RowChoice, posted, refusals_shown_on
from teamup.ground.web.pages import OrgRequest, page
from teamup.members.access import member_view


class EmbeddingsForm(forms.Form):
    connection = RowChoice(label="Embedding model", required=False, empty_label="None: match by words alone")
    least_similarity = forms.FloatField(
        min_value=0, max_value=1, help_text="The cosine below which a memory is left out."
    )


@member_view(Role.ADMIN)
def embeddings(request: OrgRequest) -> HttpResponse:
    chosen = current_embeddings()
    form = EmbeddingsForm(
        posted(request),
        initial={
            "connection": chosen and chosen.connection_id,
            "least_similarity": (chosen or Embeddings()).least_similarity,
        },
    )
    form.fields["connection"].queryset = visible_connections(request.actor).order_by("name")  # type: ignore[attr-defined]
    if form.is_valid():
        with refusals_shown_on(form):
            set_embeddings(actor=request.actor, **form.cleaned_data)
            return redirect(request.path)
    return page(
        request,
        "learning/embeddings.html",
        form=form,
        chosen=chosen,
        left=chosen and unembedded(chosen.connection.speaker).count(),
    )
