from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from skills.formats.skill_file import read_skill
from skills.library import changes
from skills.library.models import Skill
from skills.starters import starter_sources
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
        rows=24,
        code=True,
        placeholder=EXAMPLE,
        help_text="metadata.action is what a plain text answer is proposed as: "
        "write_document (the default), comment, create_subtasks or remember.",
    )


@member_view()
def skills(request: OrgRequest) -> HttpResponse:
    own = list(changes.visible_skills(request.actor).defer("latest__source", "latest__body").order_by("key"))
    keys = {skill.key for skill in own}
    starters = [read_skill(source) for key, source in starter_sources().items() if key not in keys]
    return page(request, "skills/list.html", skills=own, starters=starters)


@member_view()
def skill(request: OrgRequest, skill_id: UUID) -> HttpResponse:
    found = find(changes.visible_skills(request.actor), skill_id)
    return page(
        request,
        "skills/skill.html",
        skill=found,
        **versions_context(request, found.versions.defer("source", "body")),
    )


@member_view(Role.ADMIN)
def skill_edit(request: OrgRequest, skill_id: UUID | None = None) -> HttpResponse:
    existing: Skill | None = find(changes.visible_skills(request.actor), skill_id) if skill_id else None
    form = SkillForm(
        posted(request), initial={"source": existing.latest.source} if existing and existing.latest else None
    )
    if form.is_valid():
        with refusals_shown_on(form):
            saved = changes.save_skill(actor=request.actor, skill=existing, **form.cleaned_data)
            messages.success(request, f"Saved {saved.latest}.")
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
