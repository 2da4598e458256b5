"""An admin accepts or declines a drafted rule. Only the first decision counts, and a later one is told whose."""

from collections.abc import Mapping
from uuid import UUID

from django.db import transaction

from governance.actions.formats import Formats
from governance.actions.registry import find_action
from governance.gate.models import Rule
from governance.gate.rules import delete_rule, save_rule
from governance.inbox.items import close_item, not_waiting
from governance.inbox.models import InboxItem
from governance.offers.narrowing import narrowed
from teamup.ground.actors import Actor
from teamup.ground.errors import Conflict
from teamup.ground.models import Role
from teamup.ground.rows import lock

DRAFT_KIND = "rule_draft"


def no_longer_a_draft(rule_id: UUID) -> Conflict:
    """Says who decided it. Its inbox item knows that, also after the rule is deleted."""
    if InboxItem.objects.filter(kind=DRAFT_KIND, subject_id=rule_id, status=InboxItem.Status.OPEN).exists():
        return Conflict("This rule was deleted with its seat.")
    return not_waiting(DRAFT_KIND, rule_id, otherwise="This rule is not a draft.")


def lock_draft(rule_id: UUID) -> Rule:
    """Refuses if the rule is no longer a draft. Whoever decides it holds this lock."""
    rule = lock(Rule.objects.filter(pk=rule_id)).first()
    if rule is None or not rule.drafted_by:
        raise no_longer_a_draft(rule_id)
    return rule


@transaction.atomic
def accept_draft(
    *, actor: Actor, rule_id: UUID, seen_version: str = "", limits: Mapping[str, object] | None = None
) -> Rule:
    """`seen_version` is the rule's `version` as this admin read it. `limits` are any that they have lowered."""
    actor.require(Role.ADMIN)
    rule = lock_draft(rule_id)
    if seen_version not in ("", rule.version):
        raise Conflict("Someone changed this rule after you opened it. Read it again.", code="stale_rule")
    changes = narrowed(rule, formats_of(rule), limits or {})
    changes["is_enabled"] = True
    return save_rule(actor=actor, rule=rule, **changes)


def formats_of(rule: Rule) -> Formats:
    action = find_action(rule.action)
    return action.formats if action else {}


@transaction.atomic
def decline_draft(*, actor: Actor, rule_id: UUID) -> None:
    actor.require(Role.ADMIN)
    # A draft that was deleted with its seat leaves an open item behind.
    is_gone = not Rule.objects.filter(pk=rule_id).exists()
    if is_gone and close_item(DRAFT_KIND, rule_id, outcome="dismissed", by=actor.name):
        return
    delete_rule(actor=actor, rule=lock_draft(rule_id))
