"""An offer's totals: one for a day, and one for each record that is looked up."""

import math
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from governance.actions.formats import format_of
from governance.gate.conditions import argument_paths
from governance.gate.field_paths import FieldPath, value_at, written
from governance.gate.totals import MAX_TOTALS, checked_totals
from governance.lookups.models import Lookup
from governance.offers.candidates import Candidates
from governance.offers.conditions import Condition
from governance.offers.fields import amount_as_number, is_named_as_amount, is_number
from governance.offers.history import Decided

DAY = timedelta(days=1)
DAY_SECONDS = 86_400
# Times the busiest day. A total also counts what people approve, so with no room it would be full at once.
ROOM = 1.5
# Of records, for "once for each" or "up to its price" to be how the team works.
NEARLY_ALL = 0.9
Use = tuple[datetime, float]


def totals_for(
    candidates: Candidates,
    conditions: list[Condition],
    approved: list[Decided],
    uses: list[tuple[datetime, Any]],
) -> list[dict[str, Any]]:
    amount = _amount_of(candidates, conditions, approved)

    def size(arguments: Any) -> float:
        value = amount_as_number(amount, value_at(arguments, amount[1:])) if amount else 1
        return max(value, 0) if is_number(value) else 0

    busiest = max(
        _busiest_day((moment, size(arguments)) for moment, arguments in uses),
        _busiest_day((one.created_at, size(one.arguments)) for one in approved),
    )
    summed = _as_number(amount, candidates) if amount else "1"
    totals = [{"sum": summed, "seconds": DAY_SECONDS, "most": _with_room(busiest)}]
    if amount and any(one.is_for_one_kind and one.paths[1] == amount for one in conditions):
        # A sum that is mostly yen would leave room for any number of calls in dollars.
        calls = max(
            _busiest_day((moment, 1) for moment, _ in uses),
            _busiest_day((one.created_at, 1) for one in approved),
        )
        totals.append({"sum": "1", "seconds": DAY_SECONDS, "most": _with_room(calls)})
    for lookup in candidates.history.lookups[: MAX_TOTALS - len(totals)]:
        if lookup.arguments:
            totals.append(_total_for_each(lookup, candidates, conditions, approved, amount))
    return checked_totals(totals)


def _as_number(path: FieldPath, candidates: Candidates) -> str:
    return f"double({written(path)})" if candidates.is_numeral(path) else written(path)


def _amount_of(
    candidates: Candidates, conditions: list[Condition], approved: list[Decided]
) -> FieldPath | None:
    """The argument that says how much. Without one, calls are counted."""
    formats = candidates.formats
    capped = {one.paths[0] for one in conditions if one.tie}
    amounts = [
        path
        for path in candidates.measures
        if path[0] == "arguments"
        and (format_of(path, formats) or is_named_as_amount(path) or path in capped)
        and all(is_number(one[path]) and one[path] > 0 for one in approved)
    ]
    return max(
        amounts, key=lambda path: (bool(format_of(path, formats)), is_named_as_amount(path)), default=None
    )


def _total_for_each(
    lookup: Lookup,
    candidates: Candidates,
    conditions: list[Condition],
    approved: list[Decided],
    amount: FieldPath | None,
) -> dict[str, Any]:
    by_record: dict[str, list[Decided]] = defaultdict(list)
    for one in approved:
        by_record[str(one.evidence.requests.get(lookup.name))].append(one)
    records = list(by_record.values())
    per = _key_of(lookup, candidates, approved)
    # An order is what the call is about. A customer, who is found through it, comes back.
    is_its_subject = any(argument_paths(source) for source in lookup.arguments.values())
    caps = [
        one.paths[1]
        for one in conditions
        if one.tie in ("<=", "==") and one.paths[0] == amount and one.paths[1][:2] == ("lookups", lookup.name)
    ]
    if amount and caps and is_its_subject:
        cap = min(caps, key=lambda path: sum(one[path] for one in approved))
        stayed_within = sum(sum(one[amount] for one in same) <= same[-1][cap] for same in records)
        if stayed_within >= NEARLY_ALL * len(records):
            return {"sum": _as_number(amount, candidates), "per": per, "most": _as_number(cap, candidates)}
    if is_its_subject and sum(len(same) == 1 for same in records) >= NEARLY_ALL * len(records):
        return {"per": per, "most": "1"}
    busiest = max(_busiest_day((one.created_at, 1) for one in same) for same in records)
    return {"per": per, "seconds": DAY_SECONDS, "most": _with_room(busiest)}


def _key_of(lookup: Lookup, candidates: Candidates, approved: list[Decided]) -> str:
    """The record's own id is best, since "0100" and "100" may both find it."""
    own_id = ("lookups", lookup.name, "id")
    echoes = [
        path for path in candidates.history.echoes if path[1] == lookup.name and len(lookup.arguments) == 1
    ]
    for path in (own_id, *echoes):
        if all(isinstance(one[path], str | int) and one[path] != "" for one in approved):
            return written(path)
    sources = list(lookup.arguments.values())
    return (
        str(sources[0]) if len(sources) == 1 else ' + " " + '.join(f"string({source})" for source in sources)
    )


def _busiest_day(uses: Iterable[Use]) -> float:
    """The largest sum in any 24 hours."""
    in_order = sorted(uses)
    busiest = running = 0.0
    first = 0
    for moment, size in in_order:
        running += size
        while in_order[first][0] <= moment - DAY:
            running -= in_order[first][1]
            first += 1
        busiest = max(busiest, running)
    return busiest


def _with_room(busiest: float) -> str:
    """Rounded up to two figures, as a person would set it."""
    roomy = math.ceil(busiest * ROOM)
    step = 10 ** max(len(str(roomy)) - 2, 0)
    return str(math.ceil(roomy / step) * step)
