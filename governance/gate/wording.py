"""How pages word a rule's state and a verdict."""

from governance.gate.models import Effect, Rule
from governance.gate.standing import RuleState, Standing
from governance.gate.verdicts import Verdict
from teamup.ground.web.labels import Label


def rule_label(standing: Standing) -> Label:
    rule = standing.rule
    if standing.state != RuleState.IN_FORCE:
        return Label(standing.state.label)
    if rule.effect == Rule.Does.ALLOW:
        return Label("Allows", "good")
    if rule.effect == Rule.Does.DENY:
        return Label("Denies", "bad")
    if rule.effect == Rule.Does.HOLD:
        return Label(f"Holds for {rule.approvals}" if rule.approvals > 1 else "Holds", "warn")
    return Label(f"Raises to {rule.risk}", "warn")


def verdict_label(verdict: Verdict) -> Label:
    if verdict.effect == Effect.ALLOW:
        return Label("By itself", "good")
    if verdict.effect == Effect.DENY:
        return Label("Never", "bad")
    return Label(f"After {verdict.approvals} approvals" if verdict.approvals > 1 else "After review", "warn")
