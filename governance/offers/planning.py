"""Decides which findings are worth an admin's time, given the rules and the earlier offers. It only reads."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from django.utils import timezone

from governance.actions.registry import Risk
from governance.gate.cases import Case
from governance.gate.models import MAX_CONDITION_LENGTH, Effect, ReviewPolicy, Rule
from governance.gate.verdicts import Verdict, decide, outcome_of, rules_over
from governance.offers import wording
from governance.offers.candidates import Candidates, as_bits
from governance.offers.conditions import as_cel
from governance.offers.denials import Denial, find_denials
from governance.offers.history import Decided, History
from governance.offers.limits import totals_for
from governance.offers.models import Offer
from governance.offers.safe_parts import Findings, Part, Record, SafeParts, probation_of
from governance.proposals.models import Decision
from teamup.teams.models import Seat

# The latest decisions, which are put to the real gate.
TRIED_ON = 300
# Reviews that a wider rule must have saved, before it is offered in place of one that is in force.
LEAST_GAIN = 3
# Of a rule's approvals, for an offer to replace it.
NEARLY_ALL = 0.9
WEEK = timedelta(days=7)


@dataclass(frozen=True)
class Planned:
    """Both are unsaved."""

    rule: Rule
    offer: Offer
    # Among the latest decisions.
    met_by: int


@dataclass
class Plan:
    offers: list[Planned] = field(default_factory=list)
    obstacle: str = ""


class Planner:
    def __init__(self, history: History, own_rules: list[Rule], offers: list[Offer]) -> None:
        """`own_rules` are all that are for just this seat and action, in whatever state."""
        self.history = history
        self.own_rules = own_rules
        self.offers = {offer.rule_id: offer for offer in offers}
        self.policy = ReviewPolicy.current()
        self.candidates = Candidates(history)
        self.rules = rules_over(history.seat)
        skipped = max(len(history.decisions) - TRIED_ON, 0)
        self.latest = self.candidates.all >> skipped << skipped
        self._met_by: dict[str, int] = {}

    def plan(self) -> Plan:
        plan = Plan(obstacle="Destructive actions always need a review.")
        if self.history.action.risk != Risk.DESTRUCTIVE:
            plan = self._plan_to_allow()
        plan.offers += filter(None, map(self._planned_denial, find_denials(self.candidates)))
        if plan.obstacle and self.history.unopened_approvals:
            plan.obstacle += (
                f" {self.history.unopened_approvals:,} that were approved in bulk, unopened, don't count."
            )
        if plan.obstacle and self.history.without_evidence:
            plan.obstacle += f" {self.history.without_evidence:,} that lack a lookup, or that a check doubted, don't count."
        return plan

    def meeting(self, when: str) -> int:
        """Of the latest decisions, by the gate's own evaluation."""
        if when not in self._met_by:
            rule = Rule(when=when, action=self.history.action.name)
            self._met_by[when] = as_bits(
                bool(self.latest >> place & 1 and outcome_of(rule, self._case_of(one)))
                for place, one in enumerate(self.history.decisions)
            )
        return self._met_by[when]

    def still_stands(self, draft: Rule) -> bool:
        """Whether the decisions since it was drafted leave its record good enough."""
        met_by = self.meeting(draft.when)
        if draft.effect == Rule.Does.DENY:
            return all(one.was_refused for one in self.candidates.decisions_in(met_by))
        if draft.earned_under != self.history.configuration_hash:
            return False
        if self._put_back_at and self._put_back_at > draft.created_at:
            return False
        since = [one for one in self.candidates.decisions_in(met_by) if not one.is_fine]
        offer = self.offers.get(draft.pk)
        if offer and len(since) <= offer.decided - offer.agreed:
            return True
        return self._record_of(met_by).reaches(self.policy.bar_percent)

    def _plan_to_allow(self) -> Plan:
        findings, covers_outside_text = self._safe_parts()
        plan = Plan(obstacle="" if findings.parts else findings.obstacle)
        for part in findings.parts:
            planned = self._planned_allowance(part, covers_outside_text)
            if len(planned.rule.when) > MAX_CONDITION_LENGTH:
                plan.obstacle = (
                    "Its calls and lookups have too many fields for one rule. Look up a smaller record."
                )
            elif obstacle := self._why_not(planned):
                plan.obstacle = plan.obstacle or obstacle
            else:
                plan.offers.append(planned)
        replaced = {key for one in plan.offers for key in one.offer.replaces}
        plan.offers += self._back_from_probation(plan, replaced)
        return Plan(plan.offers) if plan.offers else plan

    def _safe_parts(self) -> tuple[Findings, bool]:
        """And whether they cover outside text. Where those can't, the work that read none may still earn a rule."""
        history = self.history
        lives_elsewhere = history.seat.filler == Seat.Filler.OUTSIDE
        is_suspect = history.action.is_outside
        suspect = as_bits(is_suspect and one.origin.read_outside_text for one in history.decisions)
        clean = self.candidates.all & ~suspect

        def find(pool: int, *, is_steerable: bool) -> Findings:
            return SafeParts(
                self.candidates,
                bar_percent=self.policy.bar_percent,
                is_steerable=is_steerable,
                put_back_at=self._put_back_at,
            ).find(pool)

        approved = (suspect & self.candidates.fine).bit_count()
        if 2 * approved < self.candidates.fine.bit_count() and not Record(approved, approved).reaches(
            self.policy.bar_percent
        ):
            return find(clean, is_steerable=lives_elsewhere), False
        findings = find(self.candidates.all, is_steerable=bool(suspect) or lives_elsewhere)
        if findings.parts or not (clean and suspect):
            return findings, bool(suspect)
        return Findings(find(clean, is_steerable=lives_elsewhere).parts, findings.obstacle), False

    @cached_property
    def _put_back_at(self) -> datetime | None:
        """When a spot check or an admin last ended an earned rule. The record starts again there."""
        replaced = {key for one in self.offers.values() if one.outcome == "confirmed" for key in one.replaces}
        ended = [
            rule.changed_at
            for rule in self.own_rules
            if rule.earned_under is not None
            and not (rule.is_in_force or rule.drafted_by or str(rule.pk) in replaced)
            and (rule.pk not in self.offers or self.offers[rule.pk].outcome == "confirmed")
        ]
        return max(ended, default=None)

    @cached_property
    def _earned_rules(self) -> list[Rule]:
        return [rule for rule in self.own_rules if rule.earned_under is not None and rule.is_in_force]

    @cached_property
    def _uses(self) -> list[tuple[datetime, Any]]:
        return self.history.uses()

    def _planned_allowance(self, part: Part, covers_outside_text: bool) -> Planned:
        conditions = part.enclosure.conditions
        approved = self.candidates.decisions_in(part.met_by & self.candidates.fine)
        rule = self._rule(
            Rule.Does.ALLOW,
            as_cel(conditions),
            totals=totals_for(self.candidates, conditions, approved, self._uses),
            covers_outside_text=covers_outside_text,
        )
        met_by = part.met_by & self.latest
        offer = self._offer(rule, part.record, [one.words for one in conditions], self._gain_of(rule, met_by))
        offer.unchecked = part.enclosure.unchecked
        offer.replaces = [str(old.pk) for old in self._earned_rules if self._is_outgrown(old, met_by)]
        wording.describe_allowance(offer, rule, self.history.action, conditions)
        return Planned(rule, offer, met_by)

    def _is_outgrown(self, old: Rule, met_by: int) -> bool:
        approved = self.meeting(old.when) & self.candidates.fine
        return (approved & met_by).bit_count() >= max(NEARLY_ALL * approved.bit_count(), 1)

    def _why_not(self, planned: Planned) -> str:
        if self._was_declined(planned):
            return "An admin declined or narrowed this offer, so it is not made again."
        gain = self._gain_of(planned.rule, planned.met_by)
        is_widening = any(rule.earned_under == self.history.configuration_hash for rule in self._earned_rules)
        if len(gain) >= (LEAST_GAIN if is_widening else 1):
            return ""
        approved = self.candidates.decisions_in(planned.met_by & self.candidates.fine)
        verdict = self._verdict(approved[-1], [*self.rules, planned.rule]) if approved else None
        if verdict and verdict.effect != Effect.ALLOW:
            return f"A rule would not help. {verdict.reason}"
        return "The gate already lets through what it has earned."

    def _was_declined(self, planned: Planned) -> bool:
        """Unless most of it is new. What an admin cut from an offer before accepting it was declined too."""
        rules = {rule.pk: rule for rule in self.own_rules}
        declined = 0
        for key, offer in self.offers.items():
            was_narrowed = (
                offer.outcome == "confirmed" and key in rules and not offer.is_as_offered(rules[key])
            )
            if offer.effect == planned.rule.effect and (offer.outcome == "declined" or was_narrowed):
                declined |= self.meeting(offer.when)
        return 2 * (planned.met_by & declined).bit_count() >= max(planned.met_by.bit_count(), 1)

    def _gain_of(self, rule: Rule, met_by: int) -> list[Decided]:
        """The reviews that it would have saved, and that the gate as it is would not."""
        gain = []
        for one in self.candidates.decisions_in(met_by):
            if one.decision in (Decision.UPHELD, Decision.FAULTED):
                continue
            before = self._verdict(one, self.rules)
            old = before.allowed_by
            was_over_a_total = (
                old in self._earned_rules
                and old
                and one.created_at > old.changed_at
                and old.totals != rule.totals
            )
            is_held = before.effect == Effect.HOLD
            if was_over_a_total or (
                is_held and self._verdict(one, [*self.rules, rule]).effect == rule.effect
            ):
                gain.append(one)
        return gain

    def _back_from_probation(self, plan: Plan, replaced: set[str]) -> Iterator[Planned]:
        """A rule that was earned under another configuration, as the admin left it."""
        for old in self._earned_rules:
            earlier = self.offers.get(old.pk)
            if old.earned_under == self.history.configuration_hash or str(old.pk) in replaced or not earlier:
                continue
            met_by = self.meeting(old.when)
            if obstacle := probation_of(self.candidates, met_by, self.policy.bar_percent):
                plan.obstacle = obstacle
                continue
            rule = self._rule(
                Rule.Does.ALLOW, old.when, totals=old.totals, covers_outside_text=old.covers_outside_text
            )
            record = self._record_of(met_by)
            words = earlier.conditions if earlier.when == old.when else []
            offer = self._offer(rule, record, words, self._gain_of(rule, met_by))
            offer.unchecked = earlier.unchecked
            offer.replaces = [str(old.pk)]
            wording.describe_return(offer, rule, self.history.action, old)
            was_declined = any(
                one.outcome == "declined" and one.replaces == offer.replaces for one in self.offers.values()
            )
            if record.reaches(self.policy.bar_percent) and not was_declined:
                yield Planned(rule, offer, met_by)

    def _planned_denial(self, denial: Denial) -> Planned | None:
        rule = self._rule(Rule.Does.DENY, denial.condition.cel, explanation=denial.explanation)
        met_by = denial.met_by & self.latest
        gain = self._gain_of(rule, met_by)
        count = denial.met_by.bit_count()
        offer = self._offer(rule, Record(count, count), [denial.condition.words], gain)
        wording.describe_denial(offer, rule, self.history.action)
        planned = Planned(rule, offer, met_by)
        was_ended = any(one.when == rule.when and one.outcome == "confirmed" for one in self.offers.values())
        return planned if len(gain) >= LEAST_GAIN and not (was_ended or self._was_declined(planned)) else None

    def _rule(self, effect: str, when: str, **fields: Any) -> Rule:
        if effect == Rule.Does.ALLOW:
            fields |= {
                "earned_under": self.history.configuration_hash,
                "sample_percent": self.policy.sample_percent,
            }
        return Rule(
            seat=self.history.seat, action=self.history.action.name, effect=effect, when=when, **fields
        )

    def _offer(self, rule: Rule, record: Record, conditions: list[str], gain: list[Decided]) -> Offer:
        """The weekly saving is the mean of up to four weeks, less the spot checks."""
        now = timezone.now()
        tried = self.candidates.decisions_in(self.latest)
        weeks = min(max((now - tried[0].created_at) / WEEK, 1), 4)
        saved = sum(one.created_at > now - 4 * WEEK for one in gain) * (1 - rule.sample_percent / 100)
        return Offer(
            seat=self.history.seat,
            action=rule.action,
            effect=rule.effect,
            when=rule.when,
            totals=rule.totals,
            conditions=conditions,
            agreed=record.fine,
            decided=record.decided,
            reviews_a_week=round(saved / weeks),
        )

    def _record_of(self, met_by: int) -> Record:
        return Record((met_by & self.candidates.fine).bit_count(), met_by.bit_count())

    def _case_of(self, one: Decided) -> Case:
        return one.as_case(self.history.action, self.history.seat, self.history.configuration_hash)

    def _verdict(self, one: Decided, rules: list[Rule]) -> Verdict:
        return decide(self._case_of(one), rules)
