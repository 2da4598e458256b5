"""What a spot check does to its rule: a fine one makes the next rarer, and a bad one is told to the admins."""

from uuid import UUID

from django.db.models import F, Max, Q, QuerySet

from governance.gate.models import Rule
from governance.gate.rules import DraftSettled, end_rule
from governance.inbox.items import close_as_decided, open_item
from governance.inbox.kinds import Next, Shown
from governance.inbox.models import InboxItem
from governance.offers.models import Offer
from governance.proposals.models import TOOK_EFFECT, Decision, Proposal, Status
from governance.reviews.decisions import Reviewed
from teamup.ground.actors import Actor
from teamup.ground.events import emit
from teamup.ground.rows import lock
from teamup.ground.web.pages import OrgRequest

ENDED_KIND = "rule_ended"
MAX_SHOWN = 200


def learn_from_sample(event: Reviewed) -> None:
    proposal = event.proposal
    if proposal.allowed_by is None:
        return
    if proposal.decision == Decision.UPHELD:
        Rule.objects.filter(pk=proposal.allowed_by).update(samples_found_fine=F("samples_found_fine") + 1)
    elif proposal.decision == Decision.FAULTED:
        _withdraw_open_offers(proposal)
        _end_successors(proposal)
        if count := let_through_unchecked(proposal).count():
            open_item(
                ENDED_KIND,
                proposal.pk,
                title=f"A spot check found {proposal.seat_name} wrong to {proposal.verb}",
                summary=f"Its rule is switched off. It let {count:,} more through since its last good check.",
                seat_id=proposal.seat_id,
            )


def let_through_unchecked(faulted: Proposal) -> QuerySet[Proposal]:
    """By its rule and those that replaced it, since the last one before it that was found fine."""
    allowed = Proposal.objects.filter(seat=faulted.seat_id, allowed_by__in=_with_successors(faulted))
    good = allowed.filter(decision=Decision.UPHELD, created_at__lt=faulted.created_at)
    since = good.aggregate(last=Max("created_at"))["last"]
    went_out = TOOK_EFFECT | Q(status__in=(Status.EXECUTING, Status.UNCONFIRMED))
    return allowed.filter(went_out, Q(created_at__gt=since) if since else Q(), decision="")


def ended_detail(request: OrgRequest, item: InboxItem) -> Shown:
    if request.method == "POST":
        close_as_decided(ENDED_KIND, item.subject_id, outcome="dismissed", actor=request.actor)
        return Next()
    faulted = Proposal.objects.filter(pk=item.subject_id).first()
    if faulted is None:
        return {}
    unchecked = let_through_unchecked(faulted).select_related("work_item__team").order_by("-pk")
    return {
        "faulted": faulted,
        "review": faulted.reviews.order_by("pk").last(),
        "proposals": unchecked.defer("result", "evidence")[:MAX_SHOWN],
        "more": max(unchecked.count() - MAX_SHOWN, 0),
    }


def _withdraw_open_offers(faulted: Proposal) -> None:
    """They rest on the record that has just started again."""
    earned = Rule.objects.filter(seat=faulted.seat_id, action=faulted.action, earned_under__isnull=False)
    for draft in lock(earned.exclude(drafted_by="")).order_by("pk"):
        emit(DraftSettled(Actor.system(), draft, "withdrawn"))
        end_rule(Actor.system(), draft, "A spot check found the seat wrong, before it was confirmed.")


def _end_successors(faulted: Proposal) -> None:
    """A wider rule lets through all that the one before it did."""
    for rule in lock(Rule.objects.filter(pk__in=_with_successors(faulted)[1:], is_enabled=True)).order_by(
        "pk"
    ):
        end_rule(Actor.system(), rule, "A sample of the rule that it replaced was found wrong.")


def _with_successors(proposal: Proposal) -> list[UUID]:
    assert proposal.allowed_by is not None
    line = [proposal.allowed_by]
    accepted = Offer.objects.filter(seat=proposal.seat_id, action=proposal.action, outcome="confirmed")
    for rule_id, replaces in accepted.order_by("pk").values_list("rule_id", "replaces"):
        if any(str(key) in replaces for key in line):
            line.append(rule_id)
    return line
