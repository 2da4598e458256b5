from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect

from assembler.providers import changes
from assembler.providers.calling import try_connection
from assembler.providers.failures import ProviderFailure
from assembler.providers.forms import ConnectionForm
from assembler.providers.models import ModelConnection
from assembler.providers.presets import PRESETS
from teamup.ground.models import Role
from teamup.ground.outbound.addresses import allow_endpoint
from teamup.ground.rows import find
from teamup.ground.web.forms import posted, refusals_shown_on
from teamup.ground.web.links import org_url
from teamup.ground.web.pages import OrgRequest, page
from teamup.members.access import member_view


@member_view()
def connections(request: OrgRequest) -> HttpResponse:
    return page(
        request,
        "providers/list.html",
        connections=changes.visible_connections(request.actor).order_by("name"),
    )


@member_view(Role.ADMIN)
def connection(request: OrgRequest, model_connection_id: UUID | None = None) -> HttpResponse:
    existing = _connection(request, model_connection_id) if model_connection_id else None
    form = ConnectionForm(posted(request), actor=request.actor, connection=existing)
    if form.is_valid():
        with refusals_shown_on(form):
            saved = _save(request, form, existing)
            return redirect(org_url("connections") + f"?test={saved.pk}")
    hints = {
        preset.key: {
            "base_url": preset.base_url or "https://models.example.com/v1",
            "model": preset.example_model,
            "context_tokens": preset.context_tokens,
            "max_output_tokens": preset.max_output_tokens,
        }
        for preset in PRESETS.values()
    }
    return page(request, "providers/form.html", form=form, connection=existing, hints=hints)


@member_view(Role.ADMIN, post_only=True)
def connection_test(request: OrgRequest, model_connection_id: UUID) -> HttpResponse:
    try:
        return page(
            request,
            "providers/test_result.html",
            reply=try_connection(_connection(request, model_connection_id)),
        )
    except ProviderFailure as failure:
        return page(request, "providers/test_result.html", failure=failure)


@member_view(Role.ADMIN, post_only=True)
def connection_delete(request: OrgRequest, model_connection_id: UUID) -> HttpResponse:
    changes.delete_connection(actor=request.actor, connection=_connection(request, model_connection_id))
    messages.success(request, "The connection and its key are deleted.")
    return redirect(org_url("connections"))


def _connection(request: OrgRequest, key: UUID) -> ModelConnection:
    return find(changes.visible_connections(request.actor), key)


@transaction.atomic
def _save(request: OrgRequest, form: ConnectionForm, existing: ModelConnection | None) -> ModelConnection:
    if existing:
        saved = changes.update_connection(actor=request.actor, connection=existing, **form.cleaned_data)
    else:
        saved = changes.create_connection(actor=request.actor, **form.cleaned_data)
    if form.private_endpoint:
        allow_endpoint(actor=request.actor, host=form.private_endpoint[0], port=form.private_endpoint[1])
    return saved
