from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize

from skills.formats.front_matter import UnreadableSkill
from skills.formats.skill_file import read_skill
from skills.library import changes, importing
from skills.library.models import Skill
from skills.starters import starter_sources
from teamup.ground.decoding import text_or_none
from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.web.forms import TextArea, posted, refusals_shown_on
from teamup.ground.web.links import org_url
from teamup.ground.web.pages import OrgRequest, page, versions_context
from teamup.members.access import member_view

EXAMPLE = """\
---
name: weekly-update
description: Writes the team's weekly update for the rest of the company.
metadata:
  action: write_document
---
# Writing the weekly update

Lead with what shipped, then what is at risk.
"""


class SkillForm(forms.Form):
    source = TextArea(
        label="SKILL.md",
        rows=26,
        code=True,
        placeholder=EXAMPLE,
        help_text="metadata.action is what a plain text answer is proposed as: "
        "write_document (the default), comment, reply, create_subtasks or remember.",
    )


class ImportForm(forms.Form):
    file = forms.FileField(
        label="A file", required=False, help_text="A SKILL.md, or a zip of one or many skill folders."
    )
    url = forms.CharField(
        label="Or a URL",
        required=False,
        max_length=500,
        widget=forms.TextInput({"placeholder": "https://github.com/owner/repository/tree/main/skills"}),
        help_text="A public GitHub repository or folder, a zip, or a raw file.",
    )


@member_view()
def skills(request: OrgRequest) -> HttpResponse:
    own = list(changes.visible_skills(request.actor).defer("latest__source", "latest__body").order_by("key"))
    if "export" in request.GET:
        return changes.export_skills(skill.current for skill in own)
    keys = {skill.key for skill in own}
    starters = [read_skill(source) for key, source in starter_sources().items() if key not in keys]
    return page(request, "skills/list.html", skills=own, starters=starters)


@member_view(writes=Role.ADMIN)
def skill(request: OrgRequest, skill_id: UUID) -> HttpResponse:
    found = find(changes.visible_skills(request.actor), skill_id)
    history = versions_context(request, found.versions.defer("source", "body"))
    shown = history["shown"]
    if request.method == "POST":
        messages.success(
            request,
            f"Published {changes.publish(actor=request.actor, skill=found, number=shown.number).latest}.",
        )
        return redirect(found)
    if "export" in request.GET:
        return changes.export_skills([shown])
    if (path := request.GET.get("file")) in shown.file_hashes:
        return page(
            request,
            "skills/file.html",
            skill=found,
            path=path,
            text=text_or_none(shown.read_files(path)[path]),
        )
    before = history["previous"].file_hashes if history["previous"] else shown.file_hashes
    files = [(path, before.get(path) != shown.file_hashes[path]) for path in shown.other_files]
    return page(request, "skills/skill.html", skill=found, files=files, **history)


@member_view(Role.ADMIN)
def skill_import(request: OrgRequest) -> HttpResponse:
    form = ImportForm(posted(request), request.FILES or None)
    if form.is_valid():
        with refusals_shown_on(form):
            file = form.cleaned_data["file"]
            given = {"name": file.name, "content": file.read()} if file else {"url": form.cleaned_data["url"]}
            return redirect(importing.stage_import(actor=request.actor, **given))
    return page(request, "skills/import.html", form=form)


@member_view(Role.ADMIN)
def skill_import_preview(request: OrgRequest, skill_import_id: UUID) -> HttpResponse:
    staged = find(importing.visible_skill_imports(request.actor), skill_import_id)
    if request.method == "POST":
        saved = importing.confirm_import(
            actor=request.actor,
            staged=staged,
            keys=request.POST.getlist("key"),
            is_draft="draft" in request.POST,
        )
        messages.success(request, f"Imported {len(saved)} skill{pluralize(saved)}.")
        return redirect(saved[0] if len(saved) == 1 else org_url("skills"))
    return page(request, "skills/import.html", staged=staged, candidates=importing.candidates(staged))


@member_view(Role.ADMIN, post_only=True)
def skill_preview(request: OrgRequest) -> HttpResponse:
    try:
        return page(request, "skills/preview.html", shown=read_skill(request.POST.get("source", "")))
    except UnreadableSkill as refusal:
        return page(request, "skills/preview.html", problem=refusal.for_people)


@member_view(Role.ADMIN)
def skill_edit(request: OrgRequest, skill_id: UUID | None = None) -> HttpResponse:
    existing: Skill | None = find(changes.visible_skills(request.actor), skill_id) if skill_id else None
    form = SkillForm(posted(request), initial={"source": existing.newest.source} if existing else None)
    if form.is_valid():
        with refusals_shown_on(form):
            if not existing:
                changes.refuse_known_name(form.cleaned_data["source"])
            saved = changes.save_skill(
                actor=request.actor, skill=existing, is_draft="draft" in request.POST, **form.cleaned_data
            )
            messages.success(request, f"Saved {saved.newest}{' as a draft' if saved.draft else ''}.")
            return redirect(saved)
    return page(request, "skills/form.html", skill=existing, form=form)


@member_view(Role.ADMIN, post_only=True)
def skill_add_starter(request: OrgRequest) -> HttpResponse:
    return redirect(changes.add_starter(actor=request.actor, key=request.POST.get("key", "")))


@member_view(Role.ADMIN, post_only=True)
def skill_delete(request: OrgRequest, skill_id: UUID) -> HttpResponse:
    changes.delete_skill(actor=request.actor, skill=find(changes.visible_skills(request.actor), skill_id))
    messages.success(request, "The skill is deleted.")
    return redirect(org_url("skills"))
