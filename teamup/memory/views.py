from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect

from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.web.edits import EditForm
from teamup.ground.web.forms import TextArea, posted, refusals_shown_on
from teamup.ground.web.links import org_url
from teamup.ground.web.pages import PAGE_SIZE, OrgRequest, newest_page, page
from teamup.members.access import go_back, member_view
from teamup.memory import changes
from teamup.memory.models import MAX_MEMORY_LENGTH, Memory
from teamup.memory.recall import recall
from teamup.teams.access import visible_teams


class MemoryForm(EditForm):
    text = TextArea(
        label="What should the team's agents know?",
        rows=3,
        max_length=MAX_MEMORY_LENGTH,
        placeholder="We support the last two versions of each browser.",
    )
    kind = forms.ChoiceField(choices=[Memory.Kind.choices[0], Memory.Kind.choices[1]])
    scope = forms.ChoiceField(label="For", required=False)

    is_pinned = forms.BooleanField(
        label="Pinned", required=False, help_text="It goes into every prompt, whatever the work is."
    )
    is_shared = forms.BooleanField(
        label="Shared", required=False, help_text="Every team's agents can recall it. For admins."
    )

    def __init__(self, data: Any, *, memory: Memory | None = None) -> None:
        super().__init__(data, row=memory)
        if memory and memory.kind == Memory.Kind.LESSON:
            del self.fields["kind"]
            self.fields["scope"].choices = memory.scope_choices  # type: ignore[attr-defined]
        else:
            del self.fields["scope"]
        if memory is None:
            del self.fields["is_pinned"], self.fields["is_shared"]

    def clean_scope(self) -> str:
        """A script that was written before lessons had scopes posts none."""
        return self.cleaned_data["scope"] or self.row.scope

    def lock_row(self) -> Memory:
        # The teams that recall it are locked first, as every change of a memory does.
        changes.next_revision(self.row, everywhere=self.cleaned_data["is_shared"])
        return super().lock_row()


@member_view(writes=Role.MEMBER)
def memories(request: OrgRequest, team_id: UUID) -> HttpResponse:
    team, form = find(visible_teams(request.actor), team_id), MemoryForm(posted(request))
    if form.is_valid():
        with refusals_shown_on(form):
            changes.add_memory(actor=request.actor, team=team, **form.cleaned_data)
            return redirect(request.path)
    query, show = request.GET.get("q", "").strip(), request.GET.get("show", "")
    rows: list[Memory]
    if query:
        rows, older = recall(team.pk, query, limit=PAGE_SIZE), ""
    else:
        listed = Memory.objects.filter(Q(team=team) | Q(is_shared=True), is_retired=show == "retired")
        rows, older = newest_page(request, listed.filter(kind=show) if show in Memory.Kind.values else listed)
    filters = [*((value, f"{label}s") for value, label in Memory.Kind.choices), ("retired", "Retired")]
    listing = {"memories": rows, "older": older, "query": query, "show": show, "filters": filters}
    return page(request, "memory/list.html", team=team, form=form, **listing)


@member_view(writes=Role.MEMBER)
def memory(request: OrgRequest, memory_id: UUID) -> HttpResponse:
    found = find(changes.visible_memories(request.actor), memory_id)
    form = MemoryForm(posted(request), memory=found)
    if form.is_valid():
        with refusals_shown_on(form):
            if form.changes:
                with form.saving():
                    changes.update_memory(actor=request.actor, memory=found, **form.changes)
            messages.success(request, "Saved.")
            return redirect(org_url("memories", found.team_id))
    may_change = changes.may_change(request.actor, found)
    team = visible_teams(request.actor).filter(pk=found.team_id).first()
    return page(request, "memory/memory.html", team=team, memory=found, form=form, may_change=may_change)


@member_view(Role.MEMBER, post_only=True)
def memory_retire(request: OrgRequest, memory_id: UUID) -> HttpResponse:
    found, retire = find(changes.visible_memories(request.actor), memory_id), "restore" not in request.POST
    changes.update_memory(actor=request.actor, memory=found, is_retired=retire)
    messages.success(request, "Retired. Agents are no longer given it." if retire else "Restored.")
    return go_back(request, found.get_absolute_url())
