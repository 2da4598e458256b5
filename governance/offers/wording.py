"""Puts an offer in words: a name for its rule, and a sentence that an admin can say yes to."""

from governance.actions.formats import name_in_words
from governance.actions.registry import Action
from governance.connectors.catalog import OutsideAction
from governance.gate.models import Rule
from governance.gate.shortfalls import limit_in_words
from governance.offers.bounds import bound_percent
from governance.offers.conditions import Condition
from governance.offers.fields import REQUESTER
from governance.offers.models import Offer
from teamup.ground.text import one_line

MAX_NAME_LENGTH = 100
# The rest are listed below the sentence.
CONDITIONS_IN_A_SENTENCE = 3


def describe_allowance(offer: Offer, rule: Rule, action: Action, conditions: list[Condition]) -> None:
    rule.name = one_line(f"{offer.seat.name} may {_verb_of(action)}", MAX_NAME_LENGTH)
    offer.limits = [limit_in_words(total, action.formats) for total in rule.each_total]
    ranked = sorted(conditions, key=_interest_of, reverse=True)
    offer.conditions = [one.words for one in ranked]
    telling = list(filter(_interest_of, ranked))
    where = _all_of([one.words for one in telling[:CONDITIONS_IN_A_SENTENCE]])
    record = f"{offer.seat.name} went {offer.agreed} for {offer.decided}"
    opening = f"Where {where}, {record}." if where else f"{record}."
    offer.sentence = f"{opening} {_question(offer, rule)}"


def describe_return(offer: Offer, rule: Rule, action: Action, old: Rule) -> None:
    rule.name = old.name
    offer.limits = [limit_in_words(total, action.formats) for total in rule.each_total]
    offer.sentence = (
        f"{offer.seat.name} has passed its probation with a new model, instructions or skills, "
        f"and has gone {offer.agreed} for {offer.decided} in all. {_question(offer, rule)}"
    )


def describe_denial(offer: Offer, rule: Rule, action: Action) -> None:
    rule.name = one_line(
        f"{offer.seat.name} may not {_verb_of(action)} where {offer.conditions[0]}", MAX_NAME_LENGTH
    )
    offer.sentence = (
        f"Where {offer.conditions[0]}, reviewers refused {offer.agreed} of {offer.decided}. "
        f"Deny these at once, and tell {offer.seat.name} why? {_saving(offer)}"
    ).strip()


def bound_in_words(offer: Offer) -> str:
    most_wrong = 100 - bound_percent(offer.agreed, offer.decided)
    if offer.effect == Rule.Does.DENY:
        return f"With 95% confidence, reviewers would have let at most {most_wrong}% of these through."
    return f"With 95% confidence, reviewers would correct at most {most_wrong}% of these."


def _verb_of(action: Action) -> str:
    """Without quotation marks, since reasons put a rule's name in them."""
    if isinstance(action, OutsideAction) and "“" in action.verb:
        return f"{name_in_words(action.row.name)} in {action.connector.name}"
    return action.verb


def _question(offer: Offer, rule: Rule) -> str:
    limit = f", up to {offer.limits[0]}" if offer.limits else ""
    return f"Let these go alone{limit}, with {rule.sample_percent}% checked? {_saving(offer)}".strip()


def _saving(offer: Offer) -> str:
    count = offer.reviews_a_week
    return f"That saves about {count:,} review{'' if count == 1 else 's'} a week." if count else ""


def _interest_of(condition: Condition) -> int:
    """Whose it is matters most, and then how much. 0 for what is not worth the sentence's room."""
    is_of_argument = any(path[0] == "arguments" for path in condition.paths)
    if condition.is_for_one_kind:
        return 1
    if condition.is_cut:
        return 4
    if condition.tie:
        return 5 if REQUESTER in condition.paths else 4 if is_of_argument else 1
    if is_of_argument:
        return 0 if " >= " in condition.cel else 3
    return 0 if not condition.paths or condition.words.endswith(("empty", "no label")) else 2


def _all_of(parts: list[str]) -> str:
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else "".join(parts)
