import re
from typing import Any

from django import forms
from django.http import HttpResponseBase
from django.shortcuts import redirect

from governance.actions.registry import all_actions
from governance.audit.entries import as_csv, entries_for
from governance.audit.sentences import SENTENCES, who_and_what
from governance.audit.verifying import start_verifying, visible_verifications
from teamup.ground.actors import Actor
from teamup.ground.journal import exports, writer
from teamup.ground.models import JournalEntry, Role
from teamup.ground.web.downloads import download
from teamup.ground.web.pages import OrgRequest, newest_page, page
from teamup.members.access import member_view
from teamup.members.changes import visible_members
from teamup.teams.access import visible_seats, visible_teams


class FilterForm(forms.Form):
    actor = forms.ChoiceField(label="Who", required=False)
    team = forms.ChoiceField(required=False)
    action = forms.ChoiceField(label="What", required=False)
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))

    def __init__(self, data: Any, *, actor: Actor) -> None:
        super().__init__(data)
        fields: dict[str, Any] = self.fields
        fields["actor"].choices = [
            *(("", "Anyone"), ("system", "TeamUp")),
            (
                "People",
                [
                    (f"person:{one.user_id}", str(one))
                    for one in visible_members(actor).order_by("user__name")
                ],
            ),
            (
                "Agents",
                [
                    (f"agent:{one.pk}", one.name)
                    for one in visible_seats(actor).exclude(filler="").order_by("name")
                ],
            ),
        ]
        fields["team"].choices = [
            ("", "Any team"),
            *((str(one.pk), one.name) for one in visible_teams(actor).order_by("name")),
        ]
        fields["action"].choices = [
            ("", "Anything"),
            ("Agents' actions", [(one.name, one.name) for one in all_actions()]),
            ("Entries", [(code, re.sub("[._]", " ", code).capitalize()) for code in sorted(SENTENCES)]),
        ]


@member_view(Role.ADMIN)
def audit(request: OrgRequest) -> HttpResponseBase:
    if request.method == "POST":
        start_verifying(actor=request.actor)
        return redirect(request.get_full_path())
    form = FilterForm(request.GET, actor=request.actor)
    entries = (
        entries_for(request.actor, **form.cleaned_data) if form.is_valid() else JournalEntry.objects.none()
    )
    is_filtered = form.has_changed()
    if request.GET.get("as") == "csv":
        return as_csv(request, entries)
    if request.GET.get("as") == "jsonl":
        return download(
            request,
            "journal.jsonl",
            exports.extract_batches(entries) if is_filtered else exports.export_batches(),
        )
    if request.GET.get("as") == "checkpoints":
        return download(request, "checkpoints.jsonl", exports.checkpoint_batches())
    found, older = newest_page(request, entries)
    return page(
        request,
        "audit/audit.html",
        form=form,
        is_filtered=is_filtered,
        entries=[(entry, *who_and_what(entry)) for entry in found],
        older=older,
        verification=visible_verifications(request.actor).order_by("pk").last(),
        public_key=writer.public_keys()[0],
    )
