from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.shortcuts import redirect

from governance.audit.entries import as_csv, entries_for
from governance.audit.filters import FilterForm
from governance.audit.lines import lines_for
from governance.audit.models import Verification
from governance.audit.verifying import start_verifying, visible_verifications
from teamup.ground.actors import Actor
from teamup.ground.clock import organization_zone
from teamup.ground.db.prepared import prepared
from teamup.ground.journal import exports, writer
from teamup.ground.models import JournalEntry
from teamup.ground.web.downloads import download
from teamup.ground.web.pages import OrgRequest, cut_page, newest_first, newest_page, page
from teamup.members.access import member_view


@prepared
def _newest_entries(actor: Actor) -> QuerySet[JournalEntry]:
    return newest_first(entries_for(actor))


@prepared
def _latest_verifications(actor: Actor) -> QuerySet[Verification]:
    return visible_verifications(actor).order_by("-pk")


@member_view()
def audit(request: OrgRequest) -> HttpResponseBase:
    request.actor.require_journal_access()
    if request.method == "POST":
        start_verifying(actor=request.actor)
        return redirect(request.get_full_path())
    form = FilterForm(request.GET)
    entries = JournalEntry.objects.none()
    if form.is_valid():
        entries = entries_for(request.actor, time_zone=organization_zone(), **form.cleaned_data)
    is_filtered = form.has_changed()
    if request.GET.get("as") == "csv":
        return as_csv(request, entries, reader=request.actor)
    if request.GET.get("as") == "jsonl":
        return download(
            request,
            "journal.jsonl",
            exports.extract_batches(entries) if is_filtered else exports.export_batches(),
        )
    if request.GET.get("as") == "checkpoints":
        return download(request, "checkpoints.jsonl", exports.checkpoint_batches())
    form.offer_choices()
    if request.GET:
        found, older = newest_page(request, entries)
    else:
        found, older = cut_page(request, _newest_entries.all(request.actor))
    return page(
        request,
        "audit/audit.html",
        form=form,
        is_filtered=is_filtered,
        lines=lines_for(request.actor, found),
        older=older,
        verification=_latest_verifications.first(request.actor),
        public_key=writer.public_keys()[0],
    )
