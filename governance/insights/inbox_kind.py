"""A drafted rule, as an item for the admins."""

import copy

from governance.gate.models import Rule
from governance.gate.rules import DraftSettled, RuleDrafted
from governance.gate.shortfalls import limit_in_words
from governance.gate.standing import RuleInspector
from governance.inbox.items import close_item, open_item
from governance.inbox.kinds import Next, Shown
from governance.inbox.models import InboxItem
from governance.insights.drafts import DRAFT_KIND, accept_draft, decline_draft, formats_of
from governance.insights.replay import rule_change, start_replay
from governance.offers.models import Offer
from governance.offers.narrowing import limits_of
from governance.offers.wording import bound_in_words
from teamup.ground.web.pages import OrgRequest


def ask_an_admin(event: RuleDrafted) -> None:
    rule = event.rule
    lead = "Offer" if rule.earned_under is not None or rule.effect == Rule.Does.DENY else "Always allow"
    open_item(DRAFT_KIND, rule.pk, title=f"{lead}: {rule.name}", summary=rule.grounds, seat_id=rule.seat_id)


def close_with_the_draft(event: DraftSettled) -> None:
    close_item(DRAFT_KIND, event.rule.pk, outcome=event.outcome, by=event.actor.name)


def draft_detail(request: OrgRequest, item: InboxItem) -> Shown:
    if request.method == "POST":
        if "confirm" in request.POST:
            seen_version = request.POST.get("version", "")
            accept_draft(
                actor=request.actor,
                rule_id=item.subject_id,
                seen_version=seen_version,
                limits=request.POST.dict(),
            )
        else:
            decline_draft(actor=request.actor, rule_id=item.subject_id)
        return Next()
    rule = Rule.objects.filter(pk=item.subject_id).first()
    if rule is None:
        return {"rule": None}
    formats = formats_of(rule)
    shown = {
        "rule": rule,
        "standing": RuleInspector(request.actor).standing(rule),
        "totals": [limit_in_words(total, formats) for total in rule.each_total],
    }
    offer = Offer.objects.filter(rule_id=rule.pk).first()
    if offer and offer.is_as_offered(rule):
        replaced = Rule.objects.filter(pk__in=offer.replaces)
        shown |= {"offer": offer, "bound": bound_in_words(offer), "replaced": replaced}
    elif offer:
        shown["is_changed"] = True
    if not item.is_open:
        return shown
    confirmed = copy.copy(rule)
    confirmed.is_enabled = True
    shown["limits"] = limits_of(rule, formats)
    return shown | {"replay": start_replay(actor=request.actor, change=rule_change(rule, confirmed))}
