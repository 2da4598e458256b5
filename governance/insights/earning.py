"""Each seat's record for each action, and the rule that a good record earns."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from governance.actions.registry import Risk, find_action
from governance.gate.cases import Case
from governance.gate.configurations import present_configuration
from governance.gate.models import Effect, Rule
from governance.gate.rules import DraftSettled, draft_rule, end_rule
from governance.gate.verdicts import decide
from governance.proposals.judging import present_verdict
from governance.proposals.models import Decision, Proposal
from governance.reviews.decisions import Reviewed
from teamup.ground.actors import Actor
from teamup.ground.db.prepared import prepared
from teamup.ground.events import emit
from teamup.ground.rows import lock, locked
from teamup.ground.text import one_line
from teamup.teams.models import Seat

# Only the latest decisions count, so that a good past can't carry a bad present.
WINDOW = 200
# For a one-sided bound at 95%.
Z = 1.645
# A spot check can only count against a record: nobody approved what it found fine before it took effect.
_TURNED_DOWN = (Decision.REJECTED, Decision.SENT_BACK, Decision.FAULTED)
# The decisions in each of a record's counts, by the name of its figure.
RECORD_FIGURES = {
    "untouched": (Decision.APPROVED,),
    "edited": (Decision.EDITED,),
    "turned_down": _TURNED_DOWN,
}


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
    # The id of each proposal that counts, with its decision.
    decisions: dict[UUID, str]

    def behind(self, figure: str) -> QuerySet[Proposal]:
        counted = [key for key, decision in self.decisions.items() if decision in RECORD_FIGURES[figure]]
        return Proposal.objects.filter(pk__in=counted)

    @property
    def decided(self) -> int:
        return self.untouched + self.edited + self.rejected

    @property
    def bound_percent(self) -> int:
        return math.floor(100 * lower_bound(self.untouched, self.decided))


@prepared
def _earned_rule(seat_id: UUID, action: str, configuration_hash: str) -> QuerySet[Rule]:
    return Rule.objects.filter(seat=seat_id, action=action, earned_under=configuration_hash).order_by(
        "-changed_at"
    )


@prepared
def _latest_decisions(
    seat_id: UUID, action: str, configuration_hash: str, after: datetime | None
) -> QuerySet[Proposal, Any]:
    decided = Proposal.objects.filter(seat=seat_id, action=action, configuration_hash=configuration_hash)
    # The second condition is that of the index.
    counted = decided.filter(decision__in=(Decision.APPROVED, Decision.EDITED, *_TURNED_DOWN)).exclude(
        decision=""
    )
    if after:
        counted = counted.filter(decided_at__gt=after)
    return counted.order_by("-pk").values_list("pk", "decision", "edit_distance")[:WINDOW]


def record_of(seat: Seat, action: str, configuration_hash: str) -> Record:
    rule = _earned_rule.first(seat.pk, action, configuration_hash)
    put_back_at = None
    if rule and not (rule.is_in_force or rule.drafted_by):
        put_back_at = rule.changed_at
        rule = None
    rows = _latest_decisions.all(seat.pk, action, configuration_hash, put_back_at)
    distances = [distance or 0.0 for _, decision, distance in rows if decision == Decision.EDITED]
    return Record(
        seat=seat,
        action=action,
        configuration_hash=configuration_hash,
        untouched=sum(decision == Decision.APPROVED for _, decision, _ in rows),
        edited=len(distances),
        rejected=sum(decision in _TURNED_DOWN for _, decision, _ in rows),
        edit_distance=sum(distances) / len(distances) if distances else None,
        rule=rule,
        decisions={key: decision for key, decision, _ in rows},
    )


def records(seats: QuerySet[Seat]) -> list[Record]:
    """Under the configuration that each seat has now."""
    decided = Proposal.objects.filter(seat__in=seats).exclude(decision="")
    actions: dict[UUID, list[str]] = {}
    for seat_id, action in decided.values_list("seat", "action").distinct():
        actions.setdefault(seat_id, []).append(action)
    found = []
    for seat in seats.filter(pk__in=actions):
        configuration = present_configuration(seat)
        if configuration is not None:
            found += [record_of(seat, action, configuration) for action in actions[seat.pk]]
    return sorted(found, key=lambda one: (-one.bound_percent, one.seat.name, one.action))


def suggest_what_is_earned(event: Reviewed) -> None:
    proposal = event.proposal
    if proposal.seat is None or proposal.risk == Risk.DESTRUCTIVE:
        return
    record = record_of(proposal.seat, proposal.action, proposal.configuration_hash)
    policy = event.policy
    if record.rule and record.rule.drafted_by and record.bound_percent < policy.bar_percent:
        _withdraw(record.rule)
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


def _withdraw(draft: Rule) -> None:
    """Unless an admin has decided it meanwhile."""
    if rule := lock(Rule.objects.filter(pk=draft.pk).exclude(drafted_by="")).first():
        emit(DraftSettled(Actor.system(), rule, "withdrawn"))
        end_rule(Actor.system(), rule, "Its record fell below the bar before it was confirmed.")


def _a_rule_would_help(proposal: Proposal, seat: Seat) -> bool:
    """Not where an admin's own rule asks for the review, or outside text or another seat's autonomy does."""
    action = find_action(proposal.action)
    if action is None:
        return False
    verdict = present_verdict(proposal)
    case = Case(action.name, verdict.risk, action.is_outside, seat, proposal.origin, proposal.arguments)
    with_rule = decide(case, [Rule(seat=seat, when="true", effect=Rule.Does.ALLOW)])
    return verdict.effect == Effect.HOLD and not verdict.demands and with_rule.effect == Effect.ALLOW
