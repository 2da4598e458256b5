"""Making, holding and withdrawing proposals.

Callers hold the source's lock: `lock_source`, taken after the lock of the source's own work item.
"""

from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from governance.actions.registry import Risk
from governance.gate.models import Effect
from governance.gate.verdicts import judge
from governance.inbox.items import close_item, open_item
from governance.proposals.drafts import Draft
from governance.proposals.models import (
    FAILURE_KIND,
    INBOX_KIND,
    NOT_STARTED,
    UNKNOWN_KIND,
    Finding,
    Proposal,
    Sequel,
    Status,
)
from teamup.board.models import WorkItem
from teamup.ground.actors import Actor
from teamup.ground.errors import Conflict
from teamup.ground.journal.writer import lock_chain, record
from teamup.ground.models import JournalEntry
from teamup.ground.rows import find, lock, transition
from teamup.teams.access import of_visible_teams

_FIRST_STATUS = {Effect.ALLOW: Status.APPROVED, Effect.HOLD: Status.HELD, Effect.DENY: Status.DENIED}
# These never took effect and no person refused them, so proposing the same again is a fair second try.
_REPEATABLE = (Status.FAILED, Status.DENIED, Status.SKIPPED, Status.WITHDRAWN)


class NeedsReconciliation(Conflict):
    code = "needs_reconciliation"

    def __init__(self) -> None:
        super().__init__(
            "The outcome of an earlier action is unknown. A person must reconcile it in the inbox first."
        )


class Repeated(Conflict):
    code = "repeated"

    def __init__(self, earlier: Proposal) -> None:
        super().__init__(f"The same call was made before, and is {earlier.status}.")
        self.earlier = earlier


def visible_proposals(actor: Actor) -> QuerySet[Proposal]:
    if actor.seat_id:
        return Proposal.objects.filter(source=actor.source)
    return of_visible_teams(actor, Proposal.objects.all())


def unconfirmed_of(source: str) -> Proposal | None:
    return Proposal.objects.filter(source=source, status=Status.UNCONFIRMED).first()


def held_still(proposal: Proposal) -> Proposal:
    """Takes its source's lock, and returns it as it is now."""
    lock_source(proposal.source, proposal.work_item_id)
    return find(
        Proposal.objects.select_related("team", "seat__team", "work_item__team", "target__team"), proposal.pk
    )


def lock_source(source: str, work_item_id: UUID | None) -> None:
    if work_item_id:
        list(lock(WorkItem.objects.filter(pk=work_item_id)).values_list("pk"))
    lock_chain(source)


def propose(draft: Draft, *, batch: str, work_item: WorkItem | None, repeats_in: Q | None = None) -> Proposal:
    """Puts one call to the gate. Nothing executes until its batch is carried out.

    A change is refused if it repeats one of the proposals that `repeats_in` matches: by default, its source's.
    """
    action, call, fingerprint = draft.action, draft.call, draft.fingerprint
    if action.risk != Risk.READ:
        _refuse_repeat(draft, repeats_in or Q(source=call.source))
    verdict = judge(action, call)
    proposal = Proposal.objects.create(
        team=call.seat.team,
        seat=call.seat,
        seat_name=call.seat.name,
        work_item=work_item,
        target=call.target,
        source=call.source,
        batch=batch,
        origin=asdict(call.origin),
        action=action.name,
        verb=action.verb,
        risk=action.risk,
        arguments=call.arguments,
        destination=draft.destination,
        fingerprint=fingerprint,
        original_fingerprint=fingerprint,
        verdict=verdict.effect,
        reason=verdict.reason,
        status=_FIRST_STATUS[verdict.effect],
        error=verdict.reason if verdict.effect == Effect.DENY else "",
    )
    journal(call.actor, "proposal.made", proposal, verdict=verdict.effect.value, reason=verdict.reason)
    if proposal.status == Status.HELD:
        ask_for_review(proposal)
    return proposal


def ask_for_review(proposal: Proposal) -> None:
    _tell_reviewers(INBOX_KIND, proposal, f"{proposal.seat_name} wants to {proposal.verb}", proposal.reason)


def withdraw(source: str, *, why: str, **only: Any) -> None:
    for proposal in Proposal.objects.filter(source=source, status__in=NOT_STARTED, **only).order_by("pk"):
        settle(proposal, Status.WITHDRAWN, why)


def settle(proposal: Proposal, status: Status, why: str, **fields: Any) -> None:
    """Ends a proposal that will not take effect."""
    if proposal.is_in_doubt:
        leave_unconfirmed(proposal, f"An earlier try may have taken effect, and no later one did. {why}")
        return
    if proposal.status == Status.HELD:
        close_item(INBOX_KIND, proposal.pk, outcome=status)
    transition(proposal, status, error=why, settled_at=timezone.now(), waits="", **fields)
    journal(Actor.system(), f"proposal.{status}", proposal, reason=why)
    if status == Status.FAILED and proposal.is_outside and proposal.decided_by:
        _tell_reviewers(FAILURE_KIND, proposal, f"{proposal.seat_name} could not {proposal.verb}", why)


def leave_unconfirmed(proposal: Proposal, why: str, **fields: Any) -> None:
    transition(proposal, Status.UNCONFIRMED, error=why, settled_at=timezone.now(), waits="", **fields)
    journal(Actor.system(), "proposal.unconfirmed", proposal, reason=why)
    _tell_reviewers(
        UNKNOWN_KIND, proposal, f"Outcome unknown: did {proposal.seat_name} {proposal.verb}?", why
    )


def _tell_reviewers(kind: str, proposal: Proposal, title: str, reason: str) -> None:
    card = proposal.target or proposal.work_item
    open_item(
        kind,
        proposal.pk,
        title=title,
        summary=proposal.gist,
        reason=reason,
        team=proposal.team,
        work_item=card,
    )


def journal(actor: Actor, code: str, proposal: Proposal, **content: Any) -> JournalEntry:
    facts: dict[str, Any] = {
        "action": proposal.action,
        "seat": proposal.seat_name,
        "fingerprint": proposal.fingerprint,
    }
    return record(actor, code, proposal, chain=proposal.source, **facts, **content)


def _refuse_repeat(draft: Draft, among: Q) -> None:
    fingerprint = draft.fingerprint
    same = list(
        Proposal.objects.filter(among, Q(fingerprint=fingerprint) | Q(original_fingerprint=fingerprint))
    )
    for earlier in same:
        if not (
            earlier.status in _REPEATABLE
            or earlier.sequel == Sequel.FAILED
            or earlier.finding == Finding.DID_NOT_HAPPEN
        ):
            raise Repeated(earlier)
    # Otherwise the agent and a reviewer's "Try again" could each do it once.
    for earlier in same:
        close_item(FAILURE_KIND, earlier.pk, outcome="superseded")
