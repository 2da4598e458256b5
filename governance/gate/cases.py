"""All that the gate looks at, and the variables that an expression gets from it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.utils import timezone

from governance.actions.origin import Origin
from governance.actions.registry import Arguments
from governance.gate import conditions
from governance.gate.conditions import ConditionFailed
from governance.gate.evidence import CheckOutcome, Evidence, card_values
from governance.gate.models import Rule, Total
from teamup.teams.models import Seat

# The variables that differ from one call of an action to the next.
CALL_VARIABLES = frozenset(("arguments", "run", "lookups", "card", "check", "now"))


@dataclass(frozen=True)
class Share:
    """What one call adds to one running total."""

    rule: Rule
    total: Total
    # A hash of the value that the total is kept for.
    bucket: str
    amount: Decimal


@dataclass(frozen=True)
class Facts:
    """What is true of a call, whatever its agent says."""

    evidence: Evidence = field(default_factory=Evidence)
    now: datetime = field(default_factory=timezone.now)
    # Gives the card as it is now. It may cost a query, so only a rule that reads the card calls it.
    read_card: Callable[[], dict[str, Any]] | None = None
    # What other calls have added to the same total.
    counted: Callable[[Share], Decimal] = lambda share: Decimal(0)


@dataclass
class Case:
    """A replay makes these from past proposals."""

    action: str
    risk: str
    is_outside: bool
    seat: Seat
    origin: Origin
    arguments: Arguments
    facts: Facts = field(default_factory=Facts)

    def values_for(self, source: str, risk: str) -> dict[str, Any]:
        return {name: self.variable(name, risk) for name in conditions.variables_of(source)}

    def variable(self, name: str, risk: str) -> Any:
        facts = self.facts
        match name:
            case "arguments":
                return self.arguments
            case "seat" | "team":
                return seat_variables(self.seat)[name]
            case "run":
                return {
                    "asked_by_name": self.origin.asked_by_name,
                    "read_outside_text": self.origin.read_outside_text,
                    "requester": self.origin.requester,
                    "skills": list(self.origin.skills),
                }
            case "lookups":
                return facts.evidence.lookups
            case "card":
                return facts.read_card() if facts.read_card else card_values(None) | facts.evidence.card
            case "check":
                outcome = facts.evidence.check_outcome
                return {"passed": outcome == CheckOutcome.PASSED, "outcome": outcome}
            case "now":
                return facts.now
        return str(risk if name == "risk" else self.action)


def seat_variables(seat: Seat) -> dict[str, Any]:
    return {
        "seat": {"id": str(seat.pk), "slug": seat.slug, "name": seat.name, "autonomy": seat.autonomy},
        "team": {"id": str(seat.team_id), "key": seat.team.key, "name": seat.team.name},
    }


def condition_holds(rule: Rule, case: Case, risk: str) -> bool:
    """Raises ConditionFailed."""
    try:
        return conditions.holds(rule.when, case.values_for(rule.when, risk))
    except ConditionFailed:
        if is_about_another_action(rule, case):
            return False
        raise


def is_about_another_action(rule: Rule, case: Case) -> bool:
    """A rule that names no action says by its lookups which it is about, as it does by its arguments."""
    if rule.action or "action" in conditions.variables_of(rule.when):
        return False
    needed = {path[0] for path in rule.lookup_paths if path}
    return bool(needed) and needed.isdisjoint(case.facts.evidence.requests)


def outcome_before_the_call(rule: Rule, case: Case, risk: str) -> bool | None:
    """Whether the rule matches every such call, or none. None if that depends on the call."""
    known = set(conditions.variables_of(rule.when)) - CALL_VARIABLES
    outcome = conditions.foregone_outcome(rule.when, {name: case.variable(name, risk) for name in known})
    return None if outcome and rule.totals else outcome
