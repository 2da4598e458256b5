"""Limits on values that were each approved, but never together, such as "admin" with "production"."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import combinations, product
from typing import Any

from governance.actions.formats import Formats
from governance.gate.field_paths import FieldPath
from governance.offers import conditions
from governance.offers.conditions import Condition
from governance.offers.fields import is_named_as_unit

# The approvals' values, by field.
Columns = dict[FieldPath, list[Any]]

# The share of pairs that were seen once estimates how often the next one will be new.
MOST_NEW_PAIRS = 0.15
# A pair that chance would have given this often is missing for a reason. More fields need more.
EXPECTED_TIMES = 3
# A kind of call whose amounts stayed under this share of the largest keeps a limit of its own.
SHARE_OF_THE_LARGEST = 0.5


def limits_on_pairs(kinds: Columns, formats: Formats) -> Iterator[Condition]:
    """`kinds` are the fields with a few values. Arguments are paired with each other, and with what is looked up."""
    arguments = [path for path in kinds if path[0] == "arguments"]
    looked_up = [path for path in kinds if path[0] == "lookups"]
    pairs = [*combinations(arguments, 2), *product(looked_up, arguments)]
    for first, second in pairs:
        seen = Counter(zip(kinds[first], kinds[second], strict=True))
        total = seen.total()
        # Otherwise so many pairs are still to come that a rule of only those seen would be useless.
        are_all_known = first in arguments and list(seen.values()).count(1) <= MOST_NEW_PAIRS * total
        least_expected = 0 if are_all_known else EXPECTED_TIMES + math.log(len(pairs))
        partners = Counter(kinds[second])
        for value, count in Counter(kinds[first]).items():
            allowed = [
                partner
                for partner, times in partners.items()
                if (value, partner) in seen or count * times / total < least_expected
            ]
            if len(allowed) < len(partners):
                yield conditions.only_where(first, value, conditions.among(second, allowed, formats), formats)


def limits_on_amounts(kinds: Columns, amounts: Columns, formats: Formats) -> Iterator[Condition]:
    """That 80,000 yen was approved says nothing of 80,000 dollars."""
    splitting = [path for path in kinds if path[0] == "arguments" or is_named_as_unit(path)]
    for kind, amount in product(splitting, amounts):
        largest: dict[Any, float] = {}
        for value, number in zip(kinds[kind], amounts[amount], strict=True):
            largest[value] = max(number, largest.get(value, number))
        for value, most in largest.items():
            if most < SHARE_OF_THE_LARGEST * max(largest.values()):
                yield conditions.only_where(
                    kind, value, conditions.bounded(amount, "<=", most, formats), formats
                )
