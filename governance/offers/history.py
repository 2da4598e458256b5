"""What people have decided about one seat's use of one action, as rows of fields."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from governance.actions.origin import Origin
from governance.actions.registry import Action, Arguments
from governance.gate.cases import Case, Facts
from governance.gate.conditions import argument_paths
from governance.gate.evidence import CheckOutcome, Evidence
from governance.gate.field_paths import ABSENT, FieldPath, leaves, value_at
from governance.lookups.models import Lookup
from governance.offers.fields import (
    AGE,
    CHECK_PASSED,
    LABELS,
    PRIORITY,
    REQUESTER,
    amount_as_number,
    is_number,
    moment_of,
)
from governance.proposals.models import CORRECTED, Decision, Proposal
from governance.proposals.total_entries import IS_COUNTED
from governance.reviews.models import Review
from teamup.teams.models import Seat

MAX_DECISIONS = 2000
MAX_LOOKUP_FIELDS = 150
MAX_USES = 10_000
USES_PERIOD = timedelta(days=30)


@dataclass(frozen=True)
class Whole:
    """A list or an empty object, which is compared as one value."""

    text: str
    value: Any = field(compare=False)


@dataclass(frozen=True, eq=False)
class Decided:
    """One proposal, as the agent made it."""

    arguments: Arguments
    evidence: Evidence
    origin: Origin
    decision: str
    note: str
    created_at: datetime
    values: dict[FieldPath, Any]

    def __getitem__(self, path: FieldPath) -> Any:
        return self.values.get(path, ABSENT)

    def has_as_text(self, path: FieldPath) -> bool:
        """Whether a number among its values was written as text, so that CEL has to convert it."""
        written_values = {"arguments": self.arguments, "lookups": self.evidence.lookups}
        return is_number(self[path]) and isinstance(value_at(written_values, path), str)

    @property
    def is_fine(self) -> bool:
        return self.decision not in CORRECTED

    @property
    def was_refused(self) -> bool:
        return self.decision in (Decision.REJECTED, Decision.SENT_BACK)

    def as_case(self, action: Action, seat: Seat, configuration_hash: str) -> Case:
        origin = self.origin.replace(configuration_hash=configuration_hash)
        facts = Facts(self.evidence, self.created_at)
        return Case(action.name, action.risk, action.is_outside, seat, origin, self.arguments, facts)


@dataclass(frozen=True)
class History:
    seat: Seat
    action: Action
    configuration_hash: str
    lookups: list[Lookup]
    # Oldest first.
    decisions: list[Decided]
    # The fields that are worth a look. An echo of what a lookup asked is not.
    paths: list[FieldPath]
    echoes: list[FieldPath]
    # How many more were decided without today's lookups, or against a check's doubt.
    without_evidence: int
    unopened_approvals: int = 0

    def lookups_asking_by(self, path: FieldPath) -> list[str]:
        """The names of those whose key is this argument."""
        return [
            lookup.name
            for lookup in self.lookups
            if path[0] == "arguments"
            and any(list(path[1:]) in argument_paths(source) for source in lookup.arguments.values())
        ]

    def uses(self) -> list[tuple[datetime, Arguments]]:
        """All that has lately gone out, with a review or without, since a total counts both."""
        own = Proposal.objects.filter(IS_COUNTED, seat=self.seat, action=self.action.name)
        recent = own.filter(created_at__gt=timezone.now() - USES_PERIOD).order_by("-pk")
        return list(recent.values_list("created_at", "arguments")[:MAX_USES])


def history_of(seat: Seat, action: Action, configuration_hash: str) -> History:
    decided = Proposal.objects.filter(seat=seat, action=action.name).exclude(decision="")
    columns = ("arguments", "original_arguments", "evidence", "origin", "decision", "note", "created_at")
    latest = decided.exclude(_is_unopened_approval()).only("organization", *columns).order_by("-pk")
    lookups = list(Lookup.objects.filter(action=action.name))
    history = history_from(list(latest[:MAX_DECISIONS])[::-1], seat, action, lookups, configuration_hash)
    return replace(history, unopened_approvals=decided.filter(_is_unopened_approval()).count())


def history_from(
    proposals: list[Proposal], seat: Seat, action: Action, lookups: list[Lookup], configuration_hash: str
) -> History:
    decisions = list(_decisions(proposals, {lookup.name for lookup in lookups}))
    counts = Counter(path for one in decisions for path in one.values)
    echoes = [path for path in counts if path[0] == "lookups" and _is_echo(path, decisions)]
    of_lookups = [path for path, _ in counts.most_common() if path[0] == "lookups" and path not in echoes]
    kept = {*of_lookups[:MAX_LOOKUP_FIELDS], *(path for path in counts if path[0] != "lookups")}
    paths = sorted(path for path in kept if path[0] != AGE or path[1:] in kept)
    return History(
        seat, action, configuration_hash, lookups, decisions, paths, echoes, len(proposals) - len(decisions)
    )


def _is_unopened_approval() -> Q:
    """Approved among many, by people who never opened it."""
    reviews = Review.objects.filter(proposal=OuterRef("pk"), is_undone=False)
    is_only_in_bulk = Exists(reviews.exclude(bulk_id=None)) & ~Exists(reviews.filter(bulk_id=None))
    return Q(is_only_in_bulk, decision=Decision.APPROVED, opened_at=None)


def _decisions(proposals: list[Proposal], lookup_names: set[str]) -> Iterator[Decided]:
    """One that lacks a lookup, or that a check doubted, is held whatever a rule says."""
    for one in proposals:
        evidence = one.evidence
        if lookup_names - evidence.lookups.keys() or evidence.check_outcome not in ("", CheckOutcome.PASSED):
            continue
        arguments = one.arguments if one.original_arguments is None else one.original_arguments
        values = dict(_values_of(arguments, evidence, lookup_names, one.created_at))
        yield Decided(arguments, evidence, one.origin, one.decision, one.note, one.created_at, values)


def _values_of(
    arguments: Arguments, evidence: Evidence, lookup_names: set[str], now: datetime
) -> Iterator[tuple[FieldPath, Any]]:
    for name, argument in arguments.items():
        for path, value in leaves(argument, ("arguments", name)):
            yield path, comparable(amount_as_number(path, value))
    for name in lookup_names:
        for path, value in leaves(evidence.lookups[name], ("lookups", name)):
            yield path, comparable(amount_as_number(path, value))
            if moment := moment_of(value):
                yield (AGE, *path), (now - moment).days
    card = evidence.card
    if card.get("requester"):
        yield REQUESTER, card["requester"]
    for path in (LABELS, PRIORITY):
        if path[1] in card and path[1] not in card.get("set_by_agent", ()):
            yield path, comparable(card[path[1]])
    yield CHECK_PASSED, evidence.check_outcome == CheckOutcome.PASSED


def comparable(value: Any) -> Any:
    if isinstance(value, list | dict):
        return Whole(json.dumps(value, sort_keys=True, ensure_ascii=False), value)
    return value


def _is_echo(path: FieldPath, decisions: list[Decided]) -> bool:
    """Whether it mostly repeats what its lookup asked for, so that the agent's own word comes back."""
    echoed = others = 0
    for one in decisions[-50:]:
        if path in one.values:
            asked = one.evidence.requests.get(path[1], {}).get("arguments") or {}
            is_echo = str(one[path]).casefold() in (str(value).casefold() for value in asked.values())
            echoed += is_echo
            others += not is_echo
    return echoed > others
