"""What the forms offer an admin: an action's fields with sample values, and the lookups that would fit it."""

import re
from dataclasses import dataclass
from typing import Any

from governance.actions.formats import format_of, name_in_words, shown_value
from governance.actions.registry import Action, Risk, all_actions
from governance.connectors.catalog import OutsideAction
from governance.gate.arguments import argument_names
from governance.gate.evidence import card_values
from governance.gate.field_paths import ABSENT, FieldPath, leaves, written
from governance.lookups.models import Lookup
from governance.proposals.models import Proposal
from teamup.ground.text import one_line

RECENT_PROPOSALS = 20
MAX_FIELDS_OF_A_LOOKUP = 60
_VERBS = ("get", "read", "fetch", "find", "show", "list", "retrieve", "look", "up", "lookup")


@dataclass(frozen=True)
class KnownField:
    path: FieldPath
    # ABSENT if none has been seen.
    value: Any
    # The same, for people.
    sample: str

    @property
    def cel(self) -> str:
        return written(self.path)


def known_fields(action: Action) -> list[KnownField]:
    """For admins only, since it has looked-up values."""
    recent = recent_proposals(action.name)
    latest = recent[0] if recent else None
    arguments = dict.fromkeys(argument_names([action]), ABSENT) | (latest.arguments if latest else {})
    pairs: list[tuple[FieldPath, Any]] = [(("arguments", name), value) for name, value in arguments.items()]
    for lookup in Lookup.objects.filter(action=action.name):
        seen = (one.evidence.lookups[lookup.name] for one in recent if lookup.name in one.evidence.lookups)
        sample = next(seen, ABSENT) if lookup.sample is None else lookup.sample
        pairs += list(leaves(sample, ("lookups", lookup.name)))[:MAX_FIELDS_OF_A_LOOKUP]
    pairs += leaves((latest and latest.evidence.card) or dict.fromkeys(card_values(None), ABSENT), ("card",))
    return [KnownField(path, value, _sample(value, format_of(path, action.formats))) for path, value in pairs]


def recent_proposals(action_name: str) -> list[Proposal]:
    return list(
        Proposal.objects.filter(action=action_name).defer("result").order_by("-pk")[:RECENT_PROPOSALS]
    )


def connector_reads() -> list[OutsideAction]:
    return [one for one in all_actions() if isinstance(one, OutsideAction) and one.risk == Risk.READ]


def suggested_lookups(change: Action) -> list[Lookup]:
    """Unsaved. One for each read of its connector whose parameters all have a match."""
    fields = known_fields(change)
    in_use = set(Lookup.objects.filter(action=change.name).values_list("using", flat=True))
    suggestions = []
    for read in connector_reads():
        is_beside_it = not isinstance(change, OutsideAction) or read.connector.pk == change.connector.pk
        arguments = matched_parameters(read, fields)
        is_whole = arguments and set(read.schema.get("required", ())) <= arguments.keys()
        if is_beside_it and is_whole and read.name not in in_use:
            suggestions.append(
                Lookup(action=change.name, name=subject_of(read), using=read.name, arguments=arguments)
            )
    return suggestions


def matched_parameters(read: OutsideAction, fields: list[KnownField]) -> dict[str, str]:
    """By name. The `id` of get_order is an `order_id`, and an e-mail address is the requester's."""
    by_name = {name_in_words(one.path[-1]): one.cel for one in reversed(fields) if one.path[0] != "card"}
    by_name["email"] = by_name.get("email", "card.requester")
    matched = {}
    for parameter in read.schema.get("required") or argument_names([read]):
        words = name_in_words(parameter)
        candidates = [f"{name_in_words(subject_of(read))} {words}"] + ([] if words == "id" else [words])
        candidates += ["id"] if words == "id" and by_name.get("id") == "arguments.id" else []
        if found := next((by_name[name] for name in candidates if name in by_name), None):
            matched[parameter] = found
    return matched


def subject_of(read: OutsideAction) -> str:
    """Such as "order", for getOrderDetails."""
    words = [
        word for word in name_in_words(read.row.name).split() if word not in (*_VERBS, "details", "by", "id")
    ]
    return re.sub(r"^[^a-z]+", "", "_".join(words))[:40] or "record"


def _sample(value: Any, format_name: str) -> str:
    if value is ABSENT:
        return ""
    plain = one_line(shown_value(value)[:200], 40)
    formatted = shown_value(value, format_name)
    return f"{plain} ({formatted})" if formatted != shown_value(value) else plain
