"""A proposal's effect in one line, such as "Refund $240.00 of $260.00 on order 1002"."""

import re
from dataclasses import dataclass
from typing import Any

from governance.actions.formats import (
    PLACE,
    format_of,
    name_in_words,
    path_of_place,
    shown_value,
    without_unit,
)
from governance.actions.registry import Action
from governance.connectors.catalog import OutsideAction
from governance.connectors.models import Connector
from governance.gate.field_paths import ABSENT, value_at
from governance.proposals.models import Proposal
from teamup.ground.text import one_line

MAX_LENGTH = 200
MAX_VALUE_LENGTH = 60
MAX_ARGUMENTS = 4
UNKNOWN_VALUE = "(unknown)"


@dataclass(frozen=True)
class Headline:
    text: str
    # Then only its team's reviewers and the admins may read it.
    quotes_lookups: bool = False

    @property
    def item_fields(self) -> dict[str, Any]:
        return {"headline": self.text, "quotes_lookups": self.quotes_lookups}


def headline_of(proposal: Proposal, action: Action | None, *, with_lookups: bool = True) -> Headline:
    if action and action.sentence:
        quotes_lookups = any(path_of_place(name)[0] == "lookups" for name in PLACE.findall(action.sentence))
        if with_lookups or not quotes_lookups:
            return Headline(one_line(_filled_in(proposal, action), MAX_LENGTH), quotes_lookups)
    return Headline(one_line(_by_default(proposal, action), MAX_LENGTH))


def _filled_in(proposal: Proposal, action: Action) -> str:
    evidence = proposal.evidence
    values = {"arguments": proposal.arguments, "lookups": evidence.lookups, "card": evidence.card}

    def fill(place: re.Match[str]) -> str:
        path = path_of_place(place[1])
        value = value_at(values, path)
        return UNKNOWN_VALUE if value is ABSENT else _brief(value, format_of(path, action.formats))

    return PLACE.sub(fill, action.sentence)


def _by_default(proposal: Proposal, action: Action | None) -> str:
    defined_by_admin = (Connector.Kind.HTTP, Connector.Kind.MCP)
    if isinstance(action, OutsideAction) and action.connector.kind in defined_by_admin:
        what = name_in_words(action.row.name)
        details = _short_arguments(proposal, action)
    else:
        what = proposal.verb
        details = proposal.summary
    what = what[:1].upper() + what[1:]
    return f"{what}: {details}" if details else what


def _short_arguments(proposal: Proposal, action: Action) -> str:
    """Lists and objects are left to the item itself."""
    parts = []
    for name, value in proposal.arguments.items():
        if not isinstance(value, dict | list):
            format_name = format_of(("arguments", name), action.formats)
            label = without_unit(name_in_words(name)) if format_name else name_in_words(name)
            shown = _brief(value, format_name)
            is_prose = isinstance(value, str) and " " in value
            parts.append(f"{label} “{shown}”" if is_prose else f"{label} {shown}")
    return ", ".join(parts[:MAX_ARGUMENTS])


def _brief(value: Any, format_name: str) -> str:
    if isinstance(value, list) and all(isinstance(one, str) for one in value):
        value = ", ".join(value)
    return one_line(shown_value(value, format_name)[:1000], MAX_VALUE_LENGTH)
