"""A drafted rule, as an item for the admins."""

import copy

from governance.gate.models import Rule
from governance.gate.rules import DraftSettled, RuleDrafted, delete_rule, save_rule
from governance.inbox.items import close_item, open_item
from governance.inbox.kinds import Next, Shown, inbox_kind
from governance.inbox.models import InboxItem
from governance.insights.replay import rule_change, start_replay
from teamup.ground.events import on
from teamup.ground.web.pages import OrgRequest

DRAFT_KIND = "rule_draft"


@on(RuleDrafted)
def ask_an_admin(event: RuleDrafted) -> None:
    rule = event.rule
    lead = "Earned" if rule.earned_under is not None else "Always allow"
    open_item(DRAFT_KIND, rule.pk, title=f"{lead}: {rule.name}", summary=rule.grounds, seat_id=rule.seat_id)


@on(DraftSettled)
def close_with_the_draft(event: DraftSettled) -> None:
    close_item(DRAFT_KIND, event.rule.pk, outcome=event.outcome, by=event.actor.name)


@inbox_kind(DRAFT_KIND)
def draft_detail(request: OrgRequest, item: InboxItem) -> Shown:
    rule = Rule.objects.filter(pk=item.subject_id).first()
    if request.method == "POST":
        if rule and rule.drafted_by and "confirm" in request.POST:
            save_rule(actor=request.actor, rule=rule, is_enabled=True)
        elif rule and rule.drafted_by:
            delete_rule(actor=request.actor, rule=rule)
        close_item(DRAFT_KIND, item.subject_id, outcome="dismissed", by=request.actor.name)
        return Next()
    if rule is None or not item.is_open:
        return {"rule": rule}
    confirmed = copy.copy(rule)
    confirmed.is_enabled = True
    return {"rule": rule, "replay": start_replay(actor=request.actor, change=rule_change(rule, confirmed))}
