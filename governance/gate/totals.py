"""A rule's running sums and counts. What has been counted so far is kept by `proposals/total_entries.py`."""

import json
import math
from contextlib import suppress
from dataclasses import dataclass
from decimal import ROUND_CEILING, Decimal
from typing import Any

from governance.actions.registry import Risk
from governance.gate import conditions
from governance.gate.cases import (
    Case,
    Share,
    condition_holds,
    is_about_another_action,
    outcome_before_the_call,
)
from governance.gate.conditions import ConditionFailed
from governance.gate.models import Rule, Total
from teamup.ground.errors import Invalid
from teamup.ground.journal.format import digest

MAX_TOTALS = 5
MAX_EXPRESSION_LENGTH = 500
MAX_SECONDS = 10 * 366 * 86_400
# For a `per` that gives a list.
MAX_BUCKETS = 100
MAX_AMOUNT = 10**14
PRECISION = Decimal("0.000001")


@dataclass(frozen=True)
class Tally:
    """How one total stands with one call."""

    share: Share
    # Without this call.
    counted: Decimal
    most: Decimal

    @property
    def is_passed(self) -> bool:
        return self.counted + self.share.amount > self.most


def checked_totals(totals: Any) -> list[dict[str, Any]]:
    """With their defaults filled in. Raises Invalid."""
    if not isinstance(totals, list) or not all(isinstance(one, dict) for one in totals):
        raise Invalid.field("totals", "Give a list of totals.")
    if len(totals) > MAX_TOTALS:
        raise Invalid.field("totals", f"At most {MAX_TOTALS}.")
    return [_checked_total(one, f"totals.{place}") for place, one in enumerate(totals)]


def tallies_of(rule: Rule, case: Case, risk: str) -> list[Tally]:
    """Raises ConditionFailed."""
    tallies = []
    for total in rule.each_total:
        shares = _shares_in(rule, total, case, risk)
        most = _number(_value("limit", total.most, case, risk), "limit")
        tallies += [Tally(share, case.facts.counted(share), most) for share in shares]
    return tallies


def shares_of(rule: Rule, case: Case, risk: str) -> list[Share]:
    """What an approved call adds, whoever approved it. One whose sum or key is missing can add nothing."""
    shares: dict[tuple[str, str], Share] = {}
    for total in rule.each_total if is_counted_by(rule, case, risk) else ():
        with suppress(ConditionFailed):
            # Totals that differ only in their period or their limit share their entries.
            shares |= {(total.key, one.bucket): one for one in _shares_in(rule, total, case, risk)}
    return list(shares.values())


def is_counted_by(rule: Rule, case: Case, risk: str) -> bool:
    if rule.action not in ("", case.action) or is_about_another_action(rule, case):
        return False
    if rule.effect == Rule.Does.ALLOW:
        # A large refund that a person approved uses up the order's price just as a small one does.
        return risk != Risk.READ and outcome_before_the_call(rule, case, risk) is not False
    try:
        return condition_holds(rule, case, risk)
    except ConditionFailed:
        return True


def _shares_in(rule: Rule, total: Total, case: Case, risk: str) -> list[Share]:
    amount = _number(_value("sum", total.sum, case, risk), "sum")
    if amount < 0:
        raise ConditionFailed("the sum of a total is negative")
    buckets = _buckets(_value("key", total.per, case, risk)) if total.per else [""]
    return [Share(rule, total, bucket, amount.quantize(PRECISION, ROUND_CEILING)) for bucket in buckets]


def _value(part: str, source: str, case: Case, risk: str) -> Any:
    try:
        return conditions.value_of(source, case.values_for(source, risk))
    except ConditionFailed as error:
        raise ConditionFailed(f"the {part} of a total can't be worked out, since {error}") from None


def _number(value: Any, part: str) -> Decimal:
    if type(value) not in (int, float) or not math.isfinite(value):
        raise ConditionFailed(f"the {part} of a total is not a number")
    if abs(value) > MAX_AMOUNT:
        raise ConditionFailed(f"the {part} of a total is too large")
    return Decimal(str(value))


def _buckets(key: Any) -> list[str]:
    """A list, such as a mail's recipients, counts once for each of its entries."""
    keys = [_spelling(one) for one in (key if isinstance(key, list) else [key])]
    if not keys or not all(keys):
        raise ConditionFailed("the key of a total is empty")
    if len(keys) > MAX_BUCKETS:
        raise ConditionFailed(f"the key of a total has more than {MAX_BUCKETS} entries")
    return sorted({digest(one) for one in keys})


def _spelling(key: Any) -> str:
    """One for all the ways to write a key, so that Ann@ and ann@, or 7 and "7", are no way around a limit."""
    if key is None:
        return ""
    if isinstance(key, float) and key.is_integer():
        return str(int(key))
    text = key if isinstance(key, str) else json.dumps(key, sort_keys=True, default=str)
    return text.strip().casefold()


def _checked_total(given: dict[str, Any], field: str) -> dict[str, Any]:
    if unknown := given.keys() - Total.__annotations__.keys():
        raise Invalid.field(field, f"A total has sum, per, seconds and most, but no “{min(unknown)}”.")
    expressions = {name: _text_of(given.get(name)) for name in ("sum", "per", "most")}
    if not expressions["most"]:
        raise Invalid.field(f"{field}.most", "Say how much it may come to.")
    expressions["sum"] = expressions["sum"] or "1"
    for name, source in expressions.items():
        if len(source) > MAX_EXPRESSION_LENGTH:
            raise Invalid.field(f"{field}.{name}", f"At most {MAX_EXPRESSION_LENGTH} characters.")
        if source:
            conditions.check_expression(source, f"{field}.{name}")
    seconds = given.get("seconds")
    if seconds is not None and not (type(seconds) is int and 1 <= seconds <= MAX_SECONDS):
        raise Invalid.field(f"{field}.seconds", f"Give a whole number from 1 to {MAX_SECONDS:,}, or none.")
    return {**expressions, "seconds": seconds}


def _text_of(value: Any) -> str:
    return "" if value is None else str(value).strip()
