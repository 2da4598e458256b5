from django.http import HttpResponseBase
from django.shortcuts import redirect

from governance.audit.entries import as_csv, entries_for
from governance.audit.filters import FilterForm
from governance.audit.lines import lines_for
from governance.audit.verifying import start_verifying, visible_verifications
from teamup.ground.clock import organization_zone
from teamup.ground.journal import exports, writer
from teamup.ground.models import JournalEntry
from teamup.ground.web.downloads import download
from teamup.ground.web.pages import OrgRequest, newest_page, page
from teamup.members.access import member_view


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
    found, older = newest_page(request, entries)
    return page(
        request,
        "audit/audit.html",
        form=form,
        is_filtered=is_filtered,
        lines=lines_for(request.actor, found),
        older=older,
        verification=visible_verifications(request.actor).order_by("pk").last(),
        public_key=writer.public_keys()[0],
    )
