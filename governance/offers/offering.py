"""Looks for offers after reviews, and keeps the open ones in step with the evidence."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from governance.actions.registry import Risk, find_action
from governance.gate.configurations import present_configuration
from governance.gate.models import Rule
from governance.gate.rules import DraftSettled, draft_rule, end_rule
from governance.offers.history import history_of
from governance.offers.models import Offer, OfferSearch
from governance.offers.planning import Plan, Planned, Planner
from governance.offers.wording import bound_in_words
from governance.proposals.models import Proposal
from governance.reviews.decisions import Reviewed
from teamup.ground.actors import Actor
from teamup.ground.db.prepared import prepared
from teamup.ground.errors import Invalid
from teamup.ground.events import emit
from teamup.ground.ids import first_id_at
from teamup.ground.jobs.queue import enqueue
from teamup.ground.jobs.runner import Lease
from teamup.ground.journal.writer import record
from teamup.ground.models import Job, Role
from teamup.ground.rows import apply, lock, locked
from teamup.ground.text import shorten
from teamup.teams.models import Seat

SEARCH = "offers.search"
# Reviews come in bursts, and one search serves them all.
DELAY_SECONDS = 60
# By itself, an open offer is renewed only once its evidence has grown this much, so admins are not told daily.
GROWTH_TO_RENEW = 1.25
_RULE_FIELDS = (
    *("name", "seat", "action", "when", "totals", "effect", "explanation"),
    *("covers_outside_text", "sample_percent", "earned_under"),
)


@prepared
def _waiting_jobs(kind: str, since: UUID) -> QuerySet[Job, dict[str, str]]:
    waiting = Job.objects.filter(pk__gte=since, kind=kind, status=Job.Status.QUEUED)
    return waiting.values_list("payload", flat=True)


def search_soon(event: Reviewed) -> None:
    proposal = event.proposal
    if proposal.seat_id is None or proposal.risk == Risk.READ:
        return
    payload = {"seat_id": str(proposal.seat_id), "action_name": proposal.action}
    if payload not in _waiting_jobs.all(
        SEARCH, first_id_at(timezone.now() - timedelta(seconds=DELAY_SECONDS))
    ):
        enqueue(SEARCH, delay=DELAY_SECONDS, seat_id=payload["seat_id"], action_name=proposal.action)


def run_search(lease: Lease, *, seat_id: str, action_name: str) -> None:
    """It needs no lease to write, since a second search finds the first one's offers and leaves them."""
    if seat := Seat.objects.select_related("team").filter(pk=seat_id).first():
        _search(seat, action_name, is_asked=False)


def suggest_rules(*, actor: Actor) -> QuerySet[Rule]:
    """Looks now, for every seat and action. Returns the offers that are then open."""
    actor.require(Role.ADMIN)
    seats = Seat.objects.select_related("team").exclude(filler="").in_bulk()
    decided = Proposal.objects.filter(seat__in=seats).exclude(decision="")
    for seat_id, action_name in decided.values_list("seat", "action").distinct():
        _search(seats[seat_id], action_name, is_asked=True)
    offered = Rule.objects.filter(pk__in=Offer.objects.values("rule_id")).exclude(drafted_by="")
    return offered.select_related("team", "seat").order_by("pk")


def _search(seat: Seat, action_name: str, *, is_asked: bool) -> None:
    action = find_action(action_name)
    configuration_hash = present_configuration(seat)
    if action is None or configuration_hash is None:
        return
    own_rules = Rule.objects.filter(seat=seat, action=action_name).order_by("pk")
    rules = list(own_rules)
    offers = list(Offer.objects.filter(seat=seat, action=action_name))
    planner = Planner(history_of(seat, action, configuration_hash), rules, offers)
    plan = planner.plan()
    drafts = [
        rule
        for rule in rules
        if rule.drafted_by and (rule.earned_under is not None or rule.pk in planner.offers)
    ]
    fallen = [draft for draft in drafts if not planner.still_stands(draft)]
    standing = [draft for draft in drafts if draft not in fallen]
    renewals = _renewals(planner, plan, standing, is_asked=is_asked)
    with transaction.atomic():
        search = locked(OfferSearch.objects.get_or_create(seat=seat, action=action_name)[0])
        # Only drafts are locked. The gate locks rules that are in force, and must not wait for this.
        list(lock(own_rules.exclude(drafted_by="")))
        if [(rule.pk, rule.changed_at) for rule in rules] != list(own_rules.values_list("pk", "changed_at")):
            # An admin or another search has been here meanwhile, so this plan is about the past.
            enqueue(SEARCH, delay=DELAY_SECONDS, seat_id=str(seat.pk), action_name=action_name)
            return
        for draft in fallen:
            emit(DraftSettled(Actor.system(), draft, "withdrawn"))
            end_rule(Actor.system(), draft, "Its record no longer bore it out, before it was confirmed.")
        for planned, superseded in renewals:
            plan.obstacle = _make(planned, superseded) or plan.obstacle
        apply(search, {"configuration_hash": configuration_hash, "obstacle": shorten(plan.obstacle, 400)})


def _renewals(
    planner: Planner, plan: Plan, drafts: list[Rule], *, is_asked: bool
) -> list[tuple[Planned, list[Rule]]]:
    """Each offer to make, with the open drafts that it takes the place of."""

    def is_good_enough(draft: Rule, planned: Planned) -> bool:
        offer = planner.offers.get(draft.pk)
        if offer is None or not offer.is_as_offered(draft):
            # An admin is working on it, or an earlier release drafted it.
            return offer is not None
        if is_asked:
            return offer.is_as_offered(planned.rule) and offer.decided == planned.offer.decided
        return planned.offer.decided < GROWTH_TO_RENEW * offer.decided or offer.is_as_offered(planned.rule)

    renewals = []
    unclaimed = list(drafts)
    for planned in plan.offers:
        alike = [
            draft
            for draft in unclaimed
            if draft.effect == planned.rule.effect
            and 2 * (planner.meeting(draft.when) & planned.met_by).bit_count()
            > planner.meeting(draft.when).bit_count()
        ]
        unclaimed = [draft for draft in unclaimed if draft not in alike]
        if not any(is_good_enough(draft, planned) for draft in alike):
            renewals.append((planned, alike))
    return renewals


def _make(planned: Planned, superseded: list[Rule]) -> str:
    """A new draft, and never a changed one, so that nobody accepts more than they read. Returns any obstacle."""
    offer = planned.offer
    try:
        with transaction.atomic():
            offer.rule_id = draft_rule(
                Actor.system(),
                grounds=f"{offer.sentence} {bound_in_words(offer)}",
                **{name: getattr(planned.rule, name) for name in _RULE_FIELDS},
            ).pk
    except Invalid as error:
        return f"What it has earned can't be written as a rule. {error.message}"
    offer.save()
    for draft in superseded:
        emit(DraftSettled(Actor.system(), draft, "superseded"))
        record(Actor.system(), "rule.deleted", draft, name=draft.name)
        Offer.objects.filter(rule_id=draft.pk).delete()
        draft.delete()
    return ""


def note_outcome(event: DraftSettled) -> None:
    """An accepted offer ends the rules that it has outgrown."""
    offer = Offer.objects.filter(rule_id=event.rule.pk).first()
    if offer is None or (offer.outcome and event.outcome != "confirmed"):
        return
    Offer.objects.filter(pk=offer.pk).update(outcome=event.outcome)
    if event.outcome != "confirmed":
        return
    for old in lock(Rule.objects.filter(pk__in=offer.replaces, is_enabled=True)).order_by("pk"):
        end_rule(event.actor, old, "A later offer has replaced it.")
        if old.earned_under == event.rule.earned_under:
            # The wider rule has proved itself only in part.
            Rule.objects.filter(pk=event.rule.pk).update(samples_found_fine=old.samples_found_fine // 2)
