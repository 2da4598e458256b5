from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from governance.lookups import changes
from governance.lookups.forms import LookupForm
from governance.lookups.models import Lookup
from governance.lookups.trying import try_lookup
from teamup.ground.errors import Conflict, Invalid
from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.web.forms import posted, refusals_shown_on
from teamup.ground.web.links import org_url
from teamup.ground.web.pages import OrgRequest, page
from teamup.members.access import member_view


@member_view(Role.ADMIN)
def lookup(request: OrgRequest, lookup_id: UUID | None = None) -> HttpResponse:
    existing = find(changes.visible_lookups(request.actor), lookup_id) if lookup_id else None
    form = LookupForm(posted(request), lookup=existing, chosen=posted(request) or request.GET)
    shown: dict[str, Any] = {}
    if form.is_valid():
        with refusals_shown_on(form):
            try:
                if "try" not in request.POST:
                    return _save(request, form, existing)
                shown = _try(request, form, existing)
            except Invalid as refusal:
                raise form.with_its_own_names(refusal) from None
    return page(request, "lookups/form.html", form=form, lookup=existing, **shown)


@member_view(Role.ADMIN, post_only=True)
def lookup_delete(request: OrgRequest, lookup_id: UUID) -> HttpResponse:
    found = find(changes.visible_lookups(request.actor), lookup_id)
    try:
        changes.delete_lookup(actor=request.actor, lookup=found)
    except Conflict as refusal:
        messages.error(request, refusal.for_people)
        return redirect(found)
    return redirect(org_url("rules"))


def _try(request: OrgRequest, form: LookupForm, existing: Lookup | None) -> dict[str, Any]:
    unsaved = changes.checked_lookup(existing or Lookup(), form.lookup_fields())
    found = try_lookup(actor=request.actor, lookup=unsaved, **form.trial())  # type: ignore[arg-type]
    return {"was_tried": True, "result": found.lookups.get(unsaved.name), "problems": found.problems}


def _save(request: OrgRequest, form: LookupForm, existing: Lookup | None) -> HttpResponse:
    with form.saving():
        saved = changes.save_lookup(actor=request.actor, lookup=existing, **form.lookup_fields())
    if trial := form.trial():
        # So that the rule form has its fields to offer.
        found = try_lookup(actor=request.actor, lookup=saved, **trial)  # type: ignore[arg-type]
        for problem in list(found.problems.values())[:1]:
            messages.error(request, f"It is saved, but trying it failed. {problem}")
    return redirect(org_url("rules"))
