"""The gate: it allows, holds or denies, and always says why."""

import logging
from dataclasses import dataclass

from governance.actions.registry import Action, Call, Risk
from governance.gate.models import Effect
from teamup.teams.models import Autonomy

logger = logging.getLogger(__name__)

ALLOWED_RISKS: dict[str, tuple[Risk, ...]] = {
    Autonomy.SUPERVISED: (Risk.READ,),
    Autonomy.GATED: (Risk.READ, Risk.DRAFT),
    Autonomy.AUTONOMOUS: (Risk.READ, Risk.DRAFT, Risk.PUBLISH),
}


@dataclass(frozen=True)
class Verdict:
    effect: Effect
    reason: str


def judge(action: Action, call: Call) -> Verdict:
    try:
        return _judge(action, call)
    except Exception:
        logger.exception("The gate failed on %s.", action.name)
        return Verdict(Effect.DENY, "The gate hit an error, so it let nothing through.")


def _judge(action: Action, call: Call) -> Verdict:
    seat = call.seat
    if not seat.filler:
        return Verdict(Effect.DENY, f"No agent fills the seat {seat.name} any more.")
    if action.name not in seat.actions:
        return Verdict(Effect.DENY, f"{action.name} is not among this seat's actions.")
    if action.risk == Risk.DESTRUCTIVE:
        return Verdict(Effect.HOLD, "Destructive actions always need a review.")
    # A memory outlives its run, and would carry planted text into every later one.
    reaches_far = (action.is_outside and action.risk != Risk.READ) or action.name == "remember"
    if call.origin.read_outside_text and reaches_far:
        return Verdict(Effect.HOLD, "The agent has read text from outside, which may have steered it.")
    autonomy = call.autonomy
    why = f"The seat is {autonomy}" if autonomy == seat.autonomy else f"This work came from a {autonomy} seat"
    if action.risk in ALLOWED_RISKS[autonomy]:
        return Verdict(Effect.ALLOW, f"{why}, so {action.risk} actions need no review.")
    return Verdict(Effect.HOLD, f"{why}, so {action.risk} actions need a review.")
