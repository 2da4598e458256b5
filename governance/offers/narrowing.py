"""The limits of an offered rule that an admin can lower as they accept it, without writing CEL."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

from governance.actions.formats import Formats, field_in_words, format_of
from governance.gate.clauses import clauses_of, without_conversion
from governance.gate.field_paths import as_path
from governance.gate.models import Rule
from governance.gate.rules import RuleFields
from governance.offers.limits import DAY_SECONDS
from teamup.ground.errors import Invalid

_NUMBER = r"[0-9]+(?:\.[0-9]+)?"
_UPPER_BOUND = re.compile(rf"double\((arguments[^()]*)\) <= ({_NUMBER})")
_SMALLEST = Decimal("0.000001")


@dataclass(frozen=True)
class Limit:
    # Which of the rule's clauses, or of its totals.
    is_total: bool
    place: int
    words: str
    stored: Decimal
    format_name: str

    @property
    def name(self) -> str:
        return f"{'total' if self.is_total else 'clause'}_{self.place}"

    @property
    def label(self) -> str:
        currency = self.format_name.removesuffix(" cents")
        return f"{self.words}, in {currency}" if currency else self.words

    @property
    def scale(self) -> int:
        """People type dollars where the rule has cents."""
        return 100 if self.format_name.endswith(" cents") else 1

    @property
    def shown(self) -> str:
        return f"{(self.stored / self.scale).normalize():f}"


def limits_of(rule: Rule, formats: Formats) -> list[Limit]:
    if rule.effect != Rule.Does.ALLOW:
        return []
    limits = []
    for place, clause in enumerate(clauses_of(rule.when)):
        bound = _UPPER_BOUND.fullmatch(clause)
        if bound and (path := as_path(bound[1])):
            words = f"{field_in_words(path).capitalize()} at most"
            limits.append(Limit(False, place, words, Decimal(bound[2]), format_of(path, formats)))
    for place, total in enumerate(rule.each_total):
        if total.seconds == DAY_SECONDS and not total.per and re.fullmatch(_NUMBER, total.most):
            summed = as_path(without_conversion(total.sum))
            words = "A day's total at most" if summed else "Calls a day at most"
            limits.append(Limit(True, place, words, Decimal(total.most), format_of(summed, formats)))
    return limits


def narrowed(rule: Rule, formats: Formats, typed: Mapping[str, object]) -> RuleFields:
    """The changes that the typed limits make. Raises Invalid."""
    clauses = list(clauses_of(rule.when))
    totals = [dict(total) for total in rule.totals]
    changes: RuleFields = {}
    for limit in limits_of(rule, formats):
        value = _checked(limit, str(typed.get(limit.name, limit.shown)))
        if value == limit.stored:
            continue
        if limit.is_total:
            totals[limit.place]["most"] = f"{value.normalize():f}"
            changes["totals"] = totals
        else:
            field = clauses[limit.place].partition(" <= ")[0]
            clauses[limit.place] = f"{field} <= {float(value)!r}"
            changes["when"] = " && ".join(clauses)
    return changes


def _checked(limit: Limit, text: str) -> Decimal:
    if text == limit.shown:
        return limit.stored
    try:
        value = Decimal(text)
    except InvalidOperation:
        value = Decimal(0)
    if not (value.is_finite() and _SMALLEST <= value <= limit.stored / limit.scale):
        raise Invalid(f"For “{limit.label}”, give a number above 0 and up to {limit.shown}.")
    return value * limit.scale
