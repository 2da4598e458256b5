"""The gate: it allows, holds or denies, and always says why."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from django.db import OperationalError
from django.db.models import QuerySet

from governance.actions.origin import Origin
from governance.actions.registry import Action, Arguments, Call, Risk
from governance.gate import conditions
from governance.gate.conditions import ConditionFailed
from governance.gate.models import Effect, Rule, covering
from teamup.ground.db.prepared import prepared
from teamup.ground.text import shorten
from teamup.teams.models import Autonomy, Seat, lower_autonomy

logger = logging.getLogger(__name__)
ALLOWED_RISKS: dict[str, tuple[Risk, ...]] = {
    Autonomy.SUPERVISED: (Risk.READ,),
    Autonomy.GATED: (Risk.READ, Risk.DRAFT),
    Autonomy.AUTONOMOUS: (Risk.READ, Risk.DRAFT, Risk.PUBLISH),
}
_RISKS = Risk.values
NOT_ITS_ACTION = "not_its_action"
# The variables of a condition that differ from one call of an action to the next.
CALL_VARIABLES = frozenset(("arguments", "run"))


@dataclass
class Case:
    """All that the gate looks at. A replay makes these from past proposals."""

    action: str
    risk: str
    is_outside: bool
    seat: Seat
    origin: Origin
    arguments: Arguments


@dataclass(frozen=True)
class Verdict:
    effect: Effect
    reason: str
    risk: str
    # The hold rules that apply, whose demands an approval must meet.
    demands: Sequence[Rule] = ()
    # The rule that let through what would otherwise be held.
    allowed_by: Rule | None = None
    has_error: bool = False
    # For the reasons that code must tell apart.
    reason_code: str = ""

    @property
    def approvals(self) -> int:
        return max((rule.approvals for rule in self.demands), default=1)

    @property
    def approvers(self) -> list[str]:
        return [member for rule in self.demands for member in rule.approvers]


@prepared
def _enabled_rules(seat_id: UUID, team_id: UUID) -> QuerySet[Rule]:
    return Rule.objects.filter(covering(seat_id, team_id), is_enabled=True).order_by("pk")


def rules_over(seat: Seat) -> list[Rule]:
    return [rule for rule in _enabled_rules.all(seat.pk, seat.team_id) if rule.is_in_force]


def judge(action: Action, call: Call, read_rules: Callable[[Seat], list[Rule]] = rules_over) -> Verdict:
    seat = call.seat
    try:
        if not seat.filler:
            return Verdict(Effect.DENY, f"No agent fills the seat {seat.name} any more.", action.risk)
        if action.name not in seat.actions:
            reason = f"{action.name} is not among this seat's actions."
            return Verdict(Effect.DENY, reason, action.risk, reason_code=NOT_ITS_ACTION)
        case = Case(action.name, action.risk, action.is_outside, seat, call.origin, call.arguments)
        verdict = decide(case, read_rules(seat))
    except OperationalError:
        # The whole transaction is tried again.
        raise
    except Exception:
        logger.exception("The gate failed on %s.", action.name)
        return Verdict(Effect.DENY, "The gate hit an error, so it let nothing through.", action.risk)
    return replace(verdict, reason=shorten(verdict.reason, 300))


def condition_holds(rule: Rule, case: Case, risk: str) -> bool:
    """Raises ConditionFailed."""
    values = {name: _value(name, case, risk) for name in conditions.variables_of(rule.when)}
    return conditions.holds(rule.when, values)


def decide(
    case: Case, rules: Sequence[Rule], *, holds: Callable[[Rule, Case, str], bool] = condition_holds
) -> Verdict:
    """Risks are raised first. Then deny beats hold, hold beats allow, and allow beats the table."""
    rules = [rule for rule in rules if rule.action in ("", case.action)]
    errors: list[tuple[Rule, ConditionFailed]] = []

    def matching(effect: str, risk: str) -> list[Rule]:
        matched = []
        for rule in rules:
            try:
                if rule.effect == effect and holds(rule, case, risk):
                    matched.append(rule)
            except ConditionFailed as error:
                errors.append((rule, error))
        return matched

    raiser = max(matching("raise_risk", case.risk), key=lambda rule: _RISKS.index(rule.risk), default=None)
    risk = max(case.risk, raiser.risk, key=_RISKS.index) if raiser else case.risk
    if denying := matching("deny", risk):
        return Verdict(Effect.DENY, f"The rule “{denying[0].name}” denies this.", risk)
    holding, allowing = matching("hold", risk), matching("allow", risk)
    if errors:
        reason = f"The rule “{errors[0][0].name}” hit an error, so this is held: {errors[0][1]}."
        return Verdict(Effect.HOLD, reason, risk, [*holding, *(rule for rule, _ in errors)], has_error=True)
    if holding:
        strictest = max(holding, key=lambda rule: rule.approvals)
        needs = f"{strictest.approvals} approvals" if strictest.approvals > 1 else "a review"
        return Verdict(Effect.HOLD, f"The rule “{strictest.name}” asks for {needs}.", risk, holding)
    verdict = _by_default(case, risk, allowing)
    if raiser and risk != case.risk:
        return replace(verdict, reason=f"The rule “{raiser.name}” makes this {risk}. {verdict.reason}")
    return verdict


def _by_default(case: Case, risk: str, allowing: list[Rule]) -> Verdict:
    if risk == Risk.DESTRUCTIVE:
        return Verdict(Effect.HOLD, "Destructive actions always need a review.", risk)
    own = case.seat.autonomy
    autonomy = own if case.origin.ceiling in (own, "autonomous") else lower_autonomy(own, case.origin.ceiling)
    # A memory outlives its run, and would carry planted text into every later one.
    is_suspect = case.origin.read_outside_text and (
        (case.is_outside and risk != Risk.READ) or case.action == "remember"
    )
    why = f"The seat is {autonomy}" if autonomy == own else f"This work came from a {autonomy} seat"
    if risk in ALLOWED_RISKS[autonomy] and not is_suspect:
        return Verdict(Effect.ALLOW, f"{why}, so {risk} actions need no review.", risk)
    # What one seat is trusted with is not for a less trusted one to borrow.
    usable = [
        rule
        for rule in allowing
        if (rule.covers_outside_text or not is_suspect) and (autonomy == own or not rule.seat_id)
    ]
    for rule in usable:
        if rule.earned_under in (None, case.origin.configuration_hash):
            return Verdict(Effect.ALLOW, f"The rule “{rule.name}” allows this.", risk, allowed_by=rule)
    if usable:
        return Verdict(
            Effect.HOLD, "Its model, instructions or skills changed since it earned this action.", risk
        )
    if is_suspect:
        return Verdict(Effect.HOLD, "The agent has read text from outside, which may have steered it.", risk)
    return Verdict(Effect.HOLD, f"{why}, so {risk} actions need a review.", risk)


def outcome_of(rule: Rule, case: Case, risk: str = "") -> bool | None:
    """Whether its condition holds, by default at the action's own risk. None if it hits an error."""
    try:
        return condition_holds(rule, case, risk or case.risk)
    except ConditionFailed:
        return None


def outcome_before_the_call(rule: Rule, case: Case, risk: str) -> bool | None:
    """Whether its condition holds for every such call, or for none. None if that depends on the call."""
    known = set(conditions.variables_of(rule.when)) - CALL_VARIABLES
    return conditions.foregone_outcome(rule.when, {name: _value(name, case, risk) for name in known})


def seat_variables(seat: Seat) -> dict[str, Any]:
    return {
        "seat": {"id": str(seat.pk), "slug": seat.slug, "name": seat.name, "autonomy": seat.autonomy},
        "team": {"id": str(seat.team_id), "key": seat.team.key, "name": seat.team.name},
    }


def _value(name: str, case: Case, risk: str) -> Any:
    if name in ("seat", "team"):
        return seat_variables(case.seat)[name]
    if name == "run":
        return {
            "asked_by_name": case.origin.asked_by_name,
            "read_outside_text": case.origin.read_outside_text,
            "requester": case.origin.requester,
            "skills": list(case.origin.skills),
        }
    return case.arguments if name == "arguments" else str(risk if name == "risk" else case.action)
