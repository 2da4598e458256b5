"""The pages for rules. They are here, above the gate, because each change is replayed before it is saved."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from governance.gate import rules
from governance.gate.models import ReviewPolicy, Rule
from governance.inbox.items import items_about
from governance.insights.replay import rule_change, unseen_replay
from governance.insights.rule_forms import PolicyForm, RuleForm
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
    return page(
        request, "rules/list.html", rules=rules.visible_rules(request.actor).order_by("-is_enabled", "name")
    )


@member_view(Role.ADMIN)
def rule(request: OrgRequest, rule_id: UUID | None = None) -> HttpResponse:
    existing = find(rules.visible_rules(request.actor), rule_id) if rule_id else None
    is_deleting = existing is not None and "delete" in request.POST
    form = RuleForm(None if is_deleting else posted(request), actor=request.actor, rule=existing or Rule())
    replay = changed = None
    if is_deleting or form.is_valid():
        with refusals_shown_on(form):
            changed = None if is_deleting else rules.checked_rule(existing or Rule(), form.rule_fields())
            replay = unseen_replay(
                actor=request.actor, change=rule_change(existing, changed), seen_id=request.POST.get("replay")
            )
            if replay is None and existing and is_deleting:
                rules.delete_rule(actor=request.actor, rule=existing)
            elif replay is None:
                rules.save_rule(actor=request.actor, rule=existing, **form.rule_fields())
            if replay is None:
                return redirect(org_url("rules"))
    is_unpinned = (
        changed
        and changed.covers_outside_text
        and "arguments" not in changed.when
        and not changed.action.endswith("__reply")
    )
    return page(
        request,
        "rules/form.html",
        form=form,
        rule=existing,
        changed=changed,
        replay=replay,
        is_deleting=is_deleting,
        is_unpinned=is_unpinned,
    )


@member_view(Role.ADMIN)
def review_policy(request: OrgRequest) -> HttpResponse:
    policy = ReviewPolicy.current()
    hours = policy.deadline_seconds and f"{policy.deadline_seconds / 3600:g}"
    form = PolicyForm(posted(request), initial=vars(policy) | {"deadline_hours": hours})
    if form.is_valid():
        entered = dict(form.cleaned_data)
        asked = entered.pop("deadline_hours")
        rules.set_policy(actor=request.actor, deadline_seconds=asked and round(asked * 3600), **entered)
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
