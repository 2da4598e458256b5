"""The pages for rules. They are here, above the gate, because each change is replayed before it is saved."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect

from governance.gate import rules
from governance.gate.models import ReviewPolicy, Rule
from governance.gate.standing import RuleInspector
from governance.inbox.items import items_about
from governance.insights.drafts import lock_draft, no_longer_a_draft
from governance.insights.models import Replay
from governance.insights.policy_form import PolicyForm
from governance.insights.replay import rule_change, unseen_replay
from governance.insights.rule_forms import RuleForm
from governance.proposals.lifecycle import visible_proposals
from governance.reviews.always_allow import always_allow
from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.web.forms import posted, refusals_shown_on
from teamup.ground.web.links import org_url
from teamup.ground.web.pages import OrgRequest, page
from teamup.members.access import go_back, member_view


@member_view()
def rule_list(request: OrgRequest) -> HttpResponse:
    inspector = RuleInspector(request.actor)
    found = rules.visible_rules(request.actor).order_by("-is_enabled", "name")
    return page(request, "rules/list.html", standings=[inspector.standing(rule) for rule in found])


@member_view(Role.ADMIN)
def rule(request: OrgRequest, rule_id: UUID | None = None) -> HttpResponse:
    visible = rules.visible_rules(request.actor)
    if rule_id and _shows_a_draft(request) and not visible.filter(pk=rule_id).exists():
        messages.error(request, no_longer_a_draft(rule_id).message)
        return redirect(org_url("rules"))
    existing = find(visible, rule_id) if rule_id else None
    if existing and "delete" in request.POST:
        return _delete(request, existing)
    if request.htmx and request.method == "GET":
        # Another action was chosen, so its arguments are offered.
        return page(request, "rules/form.html", form=RuleForm(request.GET, actor=request.actor, rule=None))
    form = RuleForm(posted(request), actor=request.actor, rule=existing)
    if existing and _shows_a_draft(request) and not existing.drafted_by:
        form.add_error(None, no_longer_a_draft(existing.pk).message)
    if form.is_valid():
        with refusals_shown_on(form):
            changed = form.changed_rule()
            if not form.errors:
                return _save(request, form, existing, changed)
    return _show(request, form, existing)


def _save(request: OrgRequest, form: RuleForm, existing: Rule | None, changed: Rule) -> HttpResponse:
    if replay := _unseen_replay(request, existing, changed):
        return _show(
            request, form, existing, changed=changed, replay=replay, is_unpinned=_is_unpinned(changed)
        )
    with form.saving():
        _require_undecided(request, existing)
        rules.save_rule(actor=request.actor, rule=existing, **form.rule_fields())
    return redirect(org_url("rules"))


def _delete(request: OrgRequest, existing: Rule) -> HttpResponse:
    replay = _unseen_replay(request, existing, None)
    with transaction.atomic():
        _require_undecided(request, existing)
        if replay is None:
            rules.delete_rule(actor=request.actor, rule=existing)
            return redirect(org_url("rules"))
    return page(request, "rules/delete.html", rule=existing, replay=replay)


def _show(request: OrgRequest, form: RuleForm, existing: Rule | None, **preview: Any) -> HttpResponse:
    """Beside a replay, the warnings are those of the rule as it would be saved."""
    shown_rule = preview.get("changed", existing)
    standing = form.inspector.standing(shown_rule) if shown_rule else None
    return page(request, "rules/form.html", form=form, rule=existing, standing=standing, **preview)


def _unseen_replay(request: OrgRequest, existing: Rule | None, changed: Rule | None) -> Replay | None:
    change = rule_change(existing, changed)
    return unseen_replay(actor=request.actor, change=change, seen_id=request.POST.get("replay"))


def _shows_a_draft(request: OrgRequest) -> bool:
    return "is_draft" in request.POST


def _require_undecided(request: OrgRequest, existing: Rule | None) -> None:
    """Saving or deleting a draft decides it, as its inbox item does."""
    if existing and _shows_a_draft(request):
        lock_draft(existing.pk)


def _is_unpinned(rule: Rule) -> bool:
    """A reply always goes to its card's requester, so it needs no condition."""
    is_pinned = "arguments" in rule.when or "lookups" in rule.when
    return rule.covers_outside_text and not is_pinned and not rule.action.endswith("__reply")


@member_view(Role.ADMIN)
def review_policy(request: OrgRequest) -> HttpResponse:
    form = PolicyForm(posted(request), row=ReviewPolicy.current())
    if form.is_valid():
        with refusals_shown_on(form), form.saving():
            rules.set_policy(actor=request.actor, **form.policy_changes())
            messages.success(request, "Saved. Proposals that are already held keep their deadlines.")
            return redirect(org_url("rules"))
    return page(request, "rules/policy.html", form=form)


@member_view(Role.REVIEWER, post_only=True)
def proposal_always_allow(request: OrgRequest, proposal_id: UUID) -> HttpResponse:
    drafted = always_allow(actor=request.actor, proposal=find(visible_proposals(request.actor), proposal_id))
    if request.actor.is_admin:
        return redirect(items_about([drafted.pk])[str(drafted.pk)])
    messages.success(
        request, "A rule is drafted, for an admin to confirm. This proposal still waits for you."
    )
    return go_back(request)
