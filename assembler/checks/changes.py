"""An admin sets the checks."""

from typing import Any, TypedDict, Unpack

from django.db import transaction
from django.db.models import QuerySet

from assembler.checks.models import Check
from assembler.providers.models import ModelConnection
from governance.actions.registry import Risk, find_action
from governance.gate.rules import lock_policy
from governance.proposals.examiners import note_examined_actions
from teamup.ground.actors import Actor
from teamup.ground.errors import Invalid
from teamup.ground.journal.format import digest
from teamup.ground.journal.writer import record
from teamup.ground.models import Role
from teamup.ground.rows import locked, save_valid
from teamup.teams.models import Seat


class CheckFields(TypedDict, total=False):
    name: str
    seat: Seat | None
    action: str
    model_connection: ModelConnection
    instructions: str
    rounds: int


def visible_checks(actor: Actor) -> QuerySet[Check]:
    actor.require(Role.ADMIN)
    return Check.objects.select_related("seat", "model_connection")


@transaction.atomic
def save_check(*, actor: Actor, check: Check | None = None, **changes: Unpack[CheckFields]) -> Check:
    actor.require(Role.ADMIN)
    lock_policy()
    check = locked(check) if check else Check()
    action_before = check.action
    for name, value in changes.items():
        setattr(check, name, value)
    if not (check.seat or check.action):
        raise Invalid.field("action", "Name a seat, an action, or both.")
    if check.action not in ("", action_before):
        action = find_action(check.action)
        if action is None or action.risk == Risk.READ:
            raise Invalid.field("action", "Name an action that changes something, and is switched on.")
    if twin := Check.objects.filter(seat=check.seat, action=check.action).exclude(pk=check.pk).first():
        raise Invalid.field("action", f"“{twin.name}” checks the same already. Add to its instructions.")
    _check_connection(check.model_connection)
    save_valid(check)
    note_examined_actions()
    facts: dict[str, Any] = {"seat": str(check.seat or ""), "action": check.action, "rounds": check.rounds}
    record(
        actor, "check.saved", check, name=check.name, instructions_hash=digest(check.instructions), **facts
    )
    return check


@transaction.atomic
def delete_check(*, actor: Actor, check: Check) -> None:
    actor.require(Role.ADMIN)
    lock_policy()
    Check.objects.filter(pk=locked(check).pk).delete()
    note_examined_actions()
    record(actor, "check.deleted", check, name=check.name)


def _check_connection(connection: ModelConnection | None) -> None:
    if connection is None:
        raise Invalid.field("model_connection", "Choose the model that checks.")
    if connection.preset.protocol == "agents":
        raise Invalid.field("model_connection", "A check is one plain call, so it can't use a hosted agent.")
