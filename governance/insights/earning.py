"""Each seat's record for each action, and the rule that a good record earns."""

import math
from dataclasses import dataclass

from django.db import models
from django.db.models import OuterRef, QuerySet

from governance.actions.registry import Risk, find_action
from governance.gate.models import Effect, ReviewPolicy, Rule
from governance.gate.rules import DraftSettled, draft_rule, end_rule
from governance.gate.verdicts import Case, decide, judge
from governance.proposals.drafts import stored_call
from governance.proposals.models import Decision, Proposal
from governance.reviews.decisions import Reviewed
from teamup.ground.actors import Actor
from teamup.ground.events import emit, on
from teamup.ground.rows import locked
from teamup.ground.text import one_line
from teamup.teams.models import Seat

# Only the latest decisions count, so that a good past can't carry a bad present.
WINDOW = 200
# For a one-sided bound at 95%.
Z = 1.645
_COUNTED = (Decision.APPROVED, Decision.EDITED, Decision.REJECTED, Decision.SENT_BACK)


def lower_bound(successes: int, trials: int) -> float:
    """Wilson's: with 95% confidence, the true share is at least this."""
    if not trials:
        return 0
    share, pull = successes / trials, Z**2 / trials
    return (share + pull / 2 - Z * math.sqrt((share * (1 - share) + pull / 4) / trials)) / (1 + pull)


@dataclass(frozen=True)
class Record:
    """Under one configuration, and since the action was last put back under review."""

    seat: Seat
    action: str
    configuration_hash: str
    untouched: int
    edited: int
    rejected: int
    edit_distance: float | None
    rule: Rule | None

    @property
    def decided(self) -> int:
        return self.untouched + self.edited + self.rejected

    @property
    def bound_percent(self) -> int:
        return math.floor(100 * lower_bound(self.untouched, self.decided))


def record_of(seat: Seat, action: str, configuration_hash: str) -> Record:
    rule = (
        Rule.objects.filter(seat=seat, action=action, earned_under=configuration_hash)
        .order_by("changed_at")
        .last()
    )
    decided = Proposal.objects.filter(
        seat=seat, action=action, configuration_hash=configuration_hash
    ).exclude(decision="")
    if rule and not (rule.is_in_force or rule.drafted_by):
        decided, rule = decided.filter(decided_at__gt=rule.changed_at), None
    rows = list(
        decided.filter(decision__in=_COUNTED)
        .order_by("-pk")
        .values_list("decision", "edit_distance")[:WINDOW]
    )
    distances = [distance or 0.0 for decision, distance in rows if decision == Decision.EDITED]
    untouched = sum(decision == Decision.APPROVED for decision, _ in rows)
    mean = sum(distances) / len(distances) if distances else None
    return Record(
        seat,
        action,
        configuration_hash,
        untouched,
        len(distances),
        len(rows) - untouched - len(distances),
        mean,
        rule,
    )


def records(seats: QuerySet[Seat]) -> list[Record]:
    """Under the configuration of each seat's latest proposal."""
    latest = Proposal.objects.filter(seat=OuterRef("pk")).order_by("-pk").values("configuration_hash")[:1]
    by_id = {seat.pk: seat for seat in seats.annotate(configuration=models.Subquery(latest))}
    pairs = (
        Proposal.objects.filter(seat__in=by_id).exclude(decision="").values_list("seat", "action").distinct()
    )
    found = [record_of(by_id[key], action, by_id[key].configuration) for key, action in pairs]
    return sorted(found, key=lambda one: (-one.bound_percent, one.seat.name, one.action))


@on(Reviewed)
def suggest_what_is_earned(event: Reviewed) -> None:
    proposal = event.proposal
    if proposal.seat is None or proposal.risk == Risk.DESTRUCTIVE:
        return
    record, policy = (
        record_of(proposal.seat, proposal.action, proposal.configuration_hash),
        ReviewPolicy.current(),
    )
    if record.rule and record.rule.drafted_by and record.bound_percent < policy.bar_percent:
        emit(DraftSettled(Actor.system(), record.rule, "withdrawn"))
        end_rule(Actor.system(), record.rule, "Its record fell below the bar before it was confirmed.")
    if (
        record.rule
        or proposal.decision != Decision.APPROVED
        or record.bound_percent < policy.bar_percent
        or not _a_rule_would_help(proposal, proposal.seat)
    ):
        return
    locked(proposal.team)
    if record_of(proposal.seat, proposal.action, proposal.configuration_hash).rule is None:
        draft_rule(
            Actor.system(),
            name=one_line(f"{proposal.seat.name} may {proposal.verb}", 100),
            seat=proposal.seat,
            action=proposal.action,
            when="true",
            effect=Rule.Does.ALLOW,
            sample_percent=policy.sample_percent,
            earned_under=proposal.configuration_hash,
            grounds=f"{record.untouched} of its last {record.decided} were approved untouched. "
            f"With 95% confidence, at least {record.bound_percent}% will be, and your bar is {policy.bar_percent}%.",
        )


def _a_rule_would_help(proposal: Proposal, seat: Seat) -> bool:
    """Not where an admin's own rule asks for the review, or outside text or another seat's autonomy does."""
    action = find_action(proposal.action)
    if action is None:
        return False
    verdict = judge(action, stored_call(proposal, seat, proposal.arguments))
    case = Case(action.name, verdict.risk, action.is_outside, seat, proposal.origin, proposal.arguments)
    with_rule = decide(case, [Rule(seat=seat, when="true", effect=Rule.Does.ALLOW)])
    return verdict.effect == Effect.HOLD and not verdict.demands and with_rule.effect == Effect.ALLOW
