"""Making, holding and withdrawing proposals.

Callers hold the source's lock: `lock_source`, taken after the lock of the source's own work item.
"""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from governance.actions.registry import Risk
from governance.gate.verdicts import Effect, judge
from governance.inbox.items import close_item, open_item
from governance.proposals.drafts import Draft
from governance.proposals.models import INBOX_KIND, UNSETTLED, Proposal, Sequel, Status
from teamup.board.models import WorkItem
from teamup.ground.actors import Actor
from teamup.ground.errors import Conflict
from teamup.ground.journal.writer import lock_chain, record
from teamup.ground.rows import lock, transition
from teamup.teams.access import of_visible_teams

_FIRST_STATUS = {Effect.ALLOW: Status.APPROVED, Effect.HOLD: Status.HELD, Effect.DENY: Status.DENIED}
# These never took effect and no person refused them, so proposing the same again is a fair second try.
_REPEATABLE = (Status.FAILED, Status.DENIED, Status.SKIPPED, Status.WITHDRAWN)


class Repeated(Conflict):
    code = "repeated"

    def __init__(self, earlier: Proposal) -> None:
        super().__init__(f"The same call was made before, and is {earlier.status}.")
        self.earlier = earlier


def visible_proposals(actor: Actor) -> QuerySet[Proposal]:
    return of_visible_teams(actor, Proposal.objects.all())


def lock_source(source: str, work_item_id: UUID | None) -> None:
    if work_item_id:
        list(lock(WorkItem.objects.filter(pk=work_item_id)).values_list("pk"))
    lock_chain(source)


def propose(
    draft: Draft, *, batch: int, work_item: WorkItem | None, earlier_sources: Sequence[str] = ()
) -> Proposal:
    """Puts one call to the gate. Nothing executes until its batch is carried out."""
    action, call, fingerprint = draft.action, draft.call, draft.fingerprint
    if action.risk != Risk.READ:
        _refuse_repeat(fingerprint, [call.source, *earlier_sources])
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
    open_item(
        INBOX_KIND,
        proposal.pk,
        title=f"{proposal.seat_name} wants to {proposal.verb}",
        summary=proposal.gist,
        reason=proposal.reason,
        team=proposal.team,
        work_item=proposal.target or proposal.work_item,
    )


def withdraw(source: str, *, why: str, **only: Any) -> None:
    for proposal in Proposal.objects.filter(source=source, status__in=UNSETTLED, **only).order_by("pk"):
        settle(proposal, Status.WITHDRAWN, why)
        close_item(INBOX_KIND, proposal.pk, outcome=Status.WITHDRAWN)


def settle(proposal: Proposal, status: Status, why: str, **fields: Any) -> None:
    """Ends a proposal that will not take effect."""
    transition(proposal, status, error=why, **fields)
    journal(Actor.system(), f"proposal.{status}", proposal, reason=why)


def journal(actor: Actor, code: str, proposal: Proposal, **content: Any) -> None:
    facts = {"action": proposal.action, "seat": proposal.seat_name, "fingerprint": proposal.fingerprint}
    record(actor, code, proposal, chain=proposal.source, **facts, **content)


def _refuse_repeat(fingerprint: str, sources: list[str]) -> None:
    same = Proposal.objects.filter(
        Q(fingerprint=fingerprint) | Q(original_fingerprint=fingerprint), source__in=sources
    )
    if earlier := same.exclude(status__in=_REPEATABLE).exclude(sequel=Sequel.FAILED).first():
        raise Repeated(earlier)
