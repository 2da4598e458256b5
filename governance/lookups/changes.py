"""An admin tells an action what to look up."""

import copy
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypedDict, Unpack

from django.db import transaction
from django.db.models import QuerySet

from governance.actions.registry import Action, Risk, find_action
from governance.connectors.catalog import OutsideAction
from governance.gate.arguments import argument_names, takes_unlisted_arguments, unknown_arguments
from governance.gate.conditions import check_expression, foregone_outcome
from governance.gate.field_paths import as_path, written
from governance.gate.models import Rule
from governance.gate.rules import lock_policy
from governance.lookups.models import Lookup
from governance.proposals.examiners import note_examined_actions
from teamup.ground.actors import Actor
from teamup.ground.db.prepared import prepared
from teamup.ground.errors import Conflict, Invalid
from teamup.ground.journal.writer import record
from teamup.ground.models import Role
from teamup.ground.rows import locked, save_valid, validate

MAX_PER_ACTION = 10
MAX_PARAMETERS = 20
MAX_EXPRESSION_LENGTH = 500
VARIABLES = ("arguments", "card", "lookups")


class LookupFields(TypedDict, total=False):
    action: str
    name: str
    using: str
    arguments: dict[str, str]


def visible_lookups(actor: Actor) -> QuerySet[Lookup]:
    actor.require(Role.ADMIN)
    return Lookup.objects.all()


@prepared
def _lookups_of(action_name: str) -> QuerySet[Lookup]:
    return Lookup.objects.filter(action=action_name).defer("sample")


def lookups_of(action_name: str) -> list[Lookup]:
    """Each after those that it uses."""
    return in_order(_lookups_of.all(action_name))


def in_order(lookups: Sequence[Lookup]) -> list[Lookup]:
    by_name = {lookup.name: lookup for lookup in lookups}
    names = TopologicalSorter({name: sorted(lookup.needs) for name, lookup in by_name.items()}).static_order()
    return [by_name[name] for name in names if name in by_name]


def checked_lookup(lookup: Lookup, changes: Mapping[str, Any]) -> Lookup:
    """A copy with the changes made. It is not saved."""
    changed = copy.copy(lookup)
    for name, value in changes.items():
        setattr(changed, name, value)
    validate(changed)
    if as_path(changed.name) is None or "[" in written(("lookups", changed.name)):
        raise Invalid.field("name", f"“{changed.name}” is a word of CEL. Choose another.")
    change = find_action(changed.action)
    if change is None or change.risk == Risk.READ:
        raise Invalid.field("action", "Name an action that changes something, and is switched on.")
    read = find_action(changed.using)
    if not isinstance(read, OutsideAction) or read.risk != Risk.READ:
        raise Invalid.field("using", "Name a connector's action that has the risk read, and is switched on.")
    _check_arguments(changed.arguments, change, read)
    _check_among_its_kind(changed)
    return changed


@transaction.atomic
def save_lookup(*, actor: Actor, lookup: Lookup | None = None, **changes: Unpack[LookupFields]) -> Lookup:
    actor.require(Role.ADMIN)
    lock_policy()
    before = locked(lookup) if lookup else None
    saved = checked_lookup(before or Lookup(), changes)
    if before and (before.action, before.name) != (saved.action, saved.name):
        _require_unused(before)
    if before and before.using != saved.using:
        saved.sample = saved.sampled_at = saved.sampled_on = None
    save_valid(saved, unique="name")
    note_examined_actions()
    record(
        actor, "lookup.saved", saved, **{name: getattr(saved, name) for name in LookupFields.__annotations__}
    )
    return saved


@transaction.atomic
def delete_lookup(*, actor: Actor, lookup: Lookup) -> None:
    actor.require(Role.ADMIN)
    lock_policy()
    lookup = locked(lookup)
    _require_unused(lookup)
    Lookup.objects.filter(pk=lookup.pk).delete()
    note_examined_actions()
    record(actor, "lookup.deleted", lookup, action=lookup.action, name=lookup.name)


def _check_arguments(arguments: Any, change: Action, read: Action) -> None:
    if not isinstance(arguments, dict) or len(arguments) > MAX_PARAMETERS:
        raise Invalid.field(
            "arguments", f"Give an expression for each of at most {MAX_PARAMETERS} parameters."
        )
    parameters = argument_names([read])
    for name in read.schema.get("required", ()):
        if name not in arguments:
            raise Invalid.field(f"arguments.{name}", f"{read.name} needs this.")
    for name, source in arguments.items():
        field = f"arguments.{name}"
        if name not in parameters and not takes_unlisted_arguments(read):
            raise Invalid.field(
                field, f"{read.name} has no such parameter. It takes: {', '.join(parameters) or 'none'}."
            )
        if not isinstance(source, str) or len(source) > MAX_EXPRESSION_LENGTH:
            raise Invalid.field(field, f"Write CEL of at most {MAX_EXPRESSION_LENGTH} characters.")
        check_expression(source, field, VARIABLES)
        for unknown, known in unknown_arguments(source, [change]).items():
            raise Invalid.field(
                field, f"{change.name} has no argument “{unknown}”. It has: {', '.join(known)}."
            )


def _check_among_its_kind(lookup: Lookup) -> None:
    others = [one for one in _lookups_of.all(lookup.action) if one.pk != lookup.pk]
    if any(one.name == lookup.name for one in others):
        raise Invalid.field("name", f"{lookup.action} already has a lookup of this name.")
    if len(others) >= MAX_PER_ACTION:
        raise Invalid.field("action", f"An action has at most {MAX_PER_ACTION} lookups.")
    if unknown := lookup.needs - {one.name for one in others}:
        raise Invalid.field("arguments", f"{lookup.action} has no other lookup named “{min(unknown)}”.")
    try:
        in_order([*others, lookup])
    except CycleError:
        raise Invalid.field("arguments", "It would need a lookup that needs it.") from None


def _require_unused(lookup: Lookup) -> None:
    """Otherwise a rule that denies or holds could stop doing so, and nobody would be told."""
    for other in _lookups_of.all(lookup.action):
        if lookup.name in other.needs:
            raise Conflict(f"The lookup “{other.name}” uses this one. Change that first.", code="in_use")
    for rule in Rule.objects.filter(action__in=("", lookup.action), is_enabled=True):
        is_about_it = foregone_outcome(rule.when, {"action": lookup.action}) is not False
        if rule.is_in_force and is_about_it and any(path[:1] == [lookup.name] for path in rule.lookup_paths):
            raise Conflict(f"The rule “{rule.name}” reads this lookup. Change it first.", code="in_use")
