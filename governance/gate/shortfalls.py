"""Says which part of an allow rule a call did not meet.

These words go to the agent and into notifications, so they name fields and the rule's own limits, and quote
no value that was looked up.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from governance.actions.formats import Formats, field_in_words, format_of, shown_value
from governance.gate import conditions
from governance.gate.cases import Case, is_about_another_action, outcome_before_the_call
from governance.gate.clauses import (
    Comparison,
    alternatives_of,
    as_comparison,
    as_loop,
    clauses_of,
    without_conversion,
)
from governance.gate.conditions import ConditionFailed
from governance.gate.field_paths import as_path
from governance.gate.models import Rule, Total
from governance.gate.totals import tallies_of
from teamup.ground.text import one_line

# What is so, where the test does not hold.
_OPPOSITES = {
    "in": "is not among",
    "==": "is not",
    "!=": "is",
    "<=": "is over",
    "<": "is not under",
    ">=": "is under",
    ">": "is not over",
}
_OF_DATES = {"<=": "is after", "<": "is not before", ">=": "is before", ">": "is not after"}
_MIRRORED = {"<=": ">=", "<": ">", ">=": "<=", ">": "<"}
# How an offer's limit for one value of a field begins.
_FOR_ONE_KIND = r"\(!\((double|arguments|lookups)\b"
_PERIODS = {3600: "an hour", 86_400: "a day", 7 * 86_400: "a week"}


def shortfalls_of(case: Case, risk: str, rules: Sequence[Rule], formats: Formats) -> list[str]:
    """Those of the allow rule that came nearest."""
    each_rule = []
    for rule in rules:
        if rule.effect == Rule.Does.ALLOW and _is_about(rule, case, risk):
            with suppress(ConditionFailed):
                each_rule.append(
                    _unmet_clauses(rule, case, risk, formats) or _passed_totals(rule, case, risk, formats)
                )
    return min(filter(None, each_rule), key=len, default=[])


def limit_in_words(total: Total, formats: Formats) -> str:
    """Such as "$200.00 a day", or "the order's amount for each order"."""
    summed = as_path(without_conversion(total.sum))
    most = without_conversion(total.most)
    format_name = format_of(summed, formats)
    words = _side_in_words(most, format_name)
    if not (format_name or as_path(most)):
        unit = field_in_words(summed).removeprefix("the ") if summed else "calls" if total.sum == "1" else ""
        words = f"{words} {unit}".strip()
    if total.seconds:
        words += f" {_PERIODS.get(total.seconds) or f'in {period_in_words(total.seconds)}'}"
    if total.per:
        words += f" for each {key_in_words(total.per)}"
    return words


def key_in_words(per: str) -> str:
    path = as_path(per)
    if path is None:
        return one_line(per, 60)
    if path[0] in ("seat", "team"):
        return path[0]
    return field_in_words(path).removeprefix("the ").removesuffix(" id").removesuffix("'s")


def period_in_words(seconds: int) -> str:
    units = (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))
    name, length = next(unit for unit in units if seconds % unit[1] == 0)
    count = seconds // length
    return f"{count} {name}{'s' if count > 1 else ''}"


def _is_about(rule: Rule, case: Case, risk: str) -> bool:
    return (
        rule.action in ("", case.action)
        and not is_about_another_action(rule, case)
        and outcome_before_the_call(rule, case, risk) is not False
    )


def _unmet_clauses(rule: Rule, case: Case, risk: str, formats: Formats) -> list[str]:
    values = case.values_for(rule.when, risk)
    unmet = [one for one in clauses_of(rule.when) if conditions.foregone_outcome(one, values) is False]
    return [_clause_in_words(clause, rule, values, formats) for clause in unmet]


def _passed_totals(rule: Rule, case: Case, risk: str, formats: Formats) -> list[str]:
    limits = (
        limit_in_words(one.share.total, formats) for one in tallies_of(rule, case, risk) if one.is_passed
    )
    return [f"It would pass the total that “{rule.name}” allows: {limit}." for limit in dict.fromkeys(limits)]


def _clause_in_words(clause: str, rule: Rule, values: dict[str, Any], formats: Formats) -> str:
    if "card.requester" in clause and not values.get("card", {}).get("requester"):
        return f"The card has no proved requester, which “{rule.name}” needs."
    if clause == "check.passed":
        return f"It has not passed a check, which “{rule.name}” needs."
    if rule.earned_under is not None and (words := _unlike_approvals(clause)):
        return f"{words} is unlike what reviewers approved, so “{rule.name}” does not apply."
    comparisons = [_comparison_of(one) for one in alternatives_of(clause)]
    if (
        len(comparisons) == 1
        and (only := comparisons[0])
        and only.test in ("<=", "<")
        and not as_path(only.right)
    ):
        limit = _side_in_words(only.right, format_of(as_path(only.left), formats))
        return _as_sentence(
            f"{_side_in_words(only.left, '')} {_OPPOSITES[only.test]} the {limit} that “{rule.name}” allows."
        )
    facts = [_what_is_so(one, formats) for one in alternatives_of(clause)]
    if not all(facts):
        return f"“{rule.name}” needs {one_line(clause, 120)}."
    return _as_sentence(f"{' and '.join(facts)}, so “{rule.name}” does not apply.")


def _unlike_approvals(clause: str) -> str:
    """An offer's limits on a record come from other records, so they are not quoted. Empty for any other clause."""
    paths = {tuple(path) for path in conditions.lookup_paths(clause) if len(path) > 1}
    if record := re.match(r"lookups\.(\w+)\.all\(name,", clause):
        return f"A field of {field_in_words(('lookups', record[1]))}"
    if re.match(_FOR_ONE_KIND, clause):
        arguments = [("arguments", *path) for path in conditions.argument_paths(clause)]
        fields = [*(("lookups", *path) for path in paths), *arguments]
        return _as_sentence(" together with ".join(map(field_in_words, fields)))
    if len(paths) == 1 and set(conditions.variables_of(clause)) <= {"lookups", "now"}:
        return _as_sentence(field_in_words(("lookups", *paths.pop())))
    if clause.startswith("arguments.all(name,"):
        return "One of its arguments"
    return "The way that the card is labelled" if re.search(r"card\.(labels|set_by_agent)", clause) else ""


def _as_sentence(words: str) -> str:
    return words[0].upper() + words[1:]


def _what_is_so(clause: str, formats: Formats) -> str:
    """Where the clause does not hold. Empty if it is too involved to put in words."""
    loop = as_loop(clause)
    comparison = _comparison_of(loop.clause if loop else clause)
    if comparison is None:
        return ""
    path = as_path(comparison.left) or ()
    subject = _side_in_words(comparison.left, "")
    if loop and path[0] == loop.name:
        whose = f"{field_in_words(('arguments', *path[1:]))} of " if len(path) > 1 else ""
        subject = f"{whose}one of {_side_in_words(loop.entries, '')}"
    elif loop:
        return ""
    other = _side_in_words(comparison.right, format_of(path, formats))
    is_date = re.match(r'"[0-9]{4}-[0-9]{2}-', comparison.right)
    return f"{subject} {(_OPPOSITES | _OF_DATES if is_date else _OPPOSITES)[comparison.test]} {other}"


def _comparison_of(clause: str) -> Comparison | None:
    """With a field on its left."""
    found = as_comparison(clause)
    if found is None or as_path(found.left):
        return found
    if found.test == "in" or not as_path(found.right):
        return None
    return Comparison(found.right, _MIRRORED.get(found.test, found.test), found.left)


def _side_in_words(source: str, format_name: str) -> str:
    if path := as_path(source):
        return field_in_words(path)
    try:
        value = json.loads(source)
    except ValueError:
        return one_line(source, 60)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    shown = one_line(shown_value(value, format_name), 60)
    return f"“{shown}”" if shown == value else shown
