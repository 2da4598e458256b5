"""The one job that sends outside actions. A start record commits before any request leaves."""

import logging
from dataclasses import replace
from typing import cast

from django.db import transaction

from governance.actions.registry import find_action
from governance.connectors.catalog import OutsideAction
from governance.connectors.credentials import credentials_of
from governance.connectors.exchange import Delivery, Ending, Outcome, Outgoing
from governance.connectors.models import Connector
from governance.connectors.oauth import NeedsConsent, OAuthFailed, RefreshUnderWay
from governance.connectors.replies import presentable
from governance.proposals.admission import admit
from governance.proposals.drafts import Draft
from governance.proposals.execution import SEND, carry_out
from governance.proposals.lifecycle import held_still, leave_unconfirmed, settle
from governance.proposals.models import Dispatch, Proposal, Status
from governance.proposals.receipts import conclude, record_start
from governance.proposals.waiting import wait_for_consent
from teamup.ground.actors import Actor
from teamup.ground.errors import Conflict, Invalid
from teamup.ground.jobs.registry import job
from teamup.ground.jobs.runner import Later, Lease
from teamup.ground.outbound.waiting import MAX_WAIT_SECONDS, backoff
from teamup.ground.rows import apply, locked, transition
from teamup.ground.secrets import UnreadableSecret

logger = logging.getLogger(__name__)
_WORKER_DIED = Outcome(Ending.UNKNOWN, "Its worker stopped before a reply was recorded.")


class _NotStarted(Exception):
    """Raised through the connector, when the transaction that would start the request says no."""


@transaction.atomic
def give_up(*, proposal_id: str) -> None:
    proposal = held_still(Proposal.objects.get(pk=proposal_id))
    if proposal.status == Status.EXECUTING:
        leave_unconfirmed(proposal, _WORKER_DIED.message)
    elif proposal.status == Status.APPROVED:
        settle(proposal, Status.FAILED, "TeamUp could not send it. The operator's log has the cause.")
    carry_out(proposal.source, proposal.batch)


def refuse_to_send_afresh(actor: Actor, *, proposal_id: str) -> None:
    proposal = Proposal.objects.filter(pk=proposal_id).first()
    if proposal and proposal.is_settled:
        raise Conflict(f"Its action is {proposal.status}. Only its team can have that sent again.")


@job(SEND, gave_up=give_up, start_afresh=refuse_to_send_afresh)
def send(lease: Lease, *, proposal_id: str) -> None:
    proposal = Proposal.objects.filter(pk=proposal_id, job_id=lease.job_id).first()
    if proposal is None or proposal.is_settled:
        return
    action = cast(OutsideAction | None, find_action(proposal.action))
    attempt = _Attempt(lease, proposal, action)
    try:
        if proposal.status == Status.EXECUTING:
            outcome = _WORKER_DIED
        elif action is None or not _fits(action, proposal):
            raise attempt.turn_back()
        else:
            outcome = attempt.deliver(action)
    except _NotStarted:
        return
    with transaction.atomic():
        if attempt.dispatch is None:
            lease.confirm()
        # With a request behind it, even a worker that has lost its lease records what it saw.
        conclude(held_still(proposal), action, attempt.dispatch, outcome, job_id=lease.job_id)


class _Attempt:
    def __init__(self, lease: Lease, proposal: Proposal, action: OutsideAction | None) -> None:
        self.lease, self.proposal, self.action = lease, proposal, action
        self.dispatch: Dispatch | None = None

    def deliver(self, action: OutsideAction) -> Outcome:
        connector = action.connector
        if seconds := connector.seconds_paused:
            return Outcome(
                Ending.UNREACHED,
                f"{connector.name} has been failing, so it was not called.",
                retry_after=seconds,
            )
        try:
            credentials = credentials_of(connector)
        except NeedsConsent:
            raise self._wait_for_consent(connector) from None
        except RefreshUnderWay:
            raise Later(backoff(1)) from None
        except OAuthFailed as failure:
            return Outcome(Ending.UNREACHED, failure.message)
        except UnreadableSecret:
            return Outcome(Ending.REFUSED, "Its secret can't be decrypted. An admin must enter it again.")
        if not connector.take_turn():
            raise Later(backoff(2))
        delivery = Delivery(
            action.row,
            self.proposal.arguments,
            credentials,
            str(self.proposal.pk),
            self._start,
            self.proposal.target,
        )
        try:
            outcome = action.kind.send(delivery)
        except Exception as error:
            if self.dispatch is None:
                raise
            # The type alone: an exception's text can quote a secret.
            logger.error("Sending %s failed with %s.", self.proposal.pk, type(error).__name__)
            outcome = Outcome(Ending.UNKNOWN, "TeamUp hit an error after the request may have left.")
        _note_health(connector, outcome)
        return replace(outcome, result=presentable(outcome.result, credentials.hidden))

    def turn_back(self) -> _NotStarted:
        """The batch goes on from the top, which says why this one can't be sent as it was prepared."""
        with transaction.atomic():
            if proposal := self._still_approved():
                self._leave(proposal)
        return _NotStarted()

    def _start(self, outgoing: Outgoing) -> None:
        with transaction.atomic():
            proposal = self._still_approved()
            admitted = proposal and admit(proposal)
            if proposal and admitted and self.action and _is_same(admitted, self.action, self.proposal):
                transition(proposal, Status.EXECUTING)
                dispatch = record_start(admitted.call.actor, proposal, outgoing)
            else:
                dispatch = None
                if proposal:
                    self._leave(proposal)
        if dispatch is None:
            raise _NotStarted
        self.dispatch = dispatch

    def _wait_for_consent(self, connector: Connector) -> _NotStarted:
        with transaction.atomic():
            if proposal := self._still_approved():
                # Under the connector's lock, so that a consent that is arriving now can't be missed.
                if locked(connector).needs_consent:
                    wait_for_consent(proposal, connector)
                self._leave(proposal)
        return _NotStarted()

    def _still_approved(self) -> Proposal | None:
        """Cancelling withdraws a proposal under the same lock, so this also checks for that."""
        self.lease.confirm()
        proposal = held_still(self.proposal)
        return (
            proposal if proposal.status == Status.APPROVED and proposal.job_id == self.lease.job_id else None
        )

    def _leave(self, proposal: Proposal) -> None:
        apply(proposal, {"job_id": None})
        carry_out(proposal.source, proposal.batch)


def _fits(action: OutsideAction, proposal: Proposal) -> bool:
    """A request can be built only from arguments that the action, as it is now, accepts."""
    try:
        action.validate(proposal.arguments)
        action.kind.check(action.row, proposal.arguments)
    except Invalid:
        return False
    return bool(proposal.target) or not action.card_argument


def _is_same(admitted: Draft, prepared: OutsideAction, read: Proposal) -> bool:
    """The request was built before the lock was taken, so it must be of what has just been admitted."""
    return (
        Draft(prepared, replace(admitted.call, arguments=read.arguments, target=read.target)).fingerprint
        == admitted.fingerprint
    )


def _note_health(connector: Connector, outcome: Outcome) -> None:
    if outcome.ending in (Ending.THROTTLED, Ending.UNREACHED):
        connector.note_failure(outcome.ending, seconds=min(outcome.retry_after or 0, MAX_WAIT_SECONDS))
    elif connector.failures:
        connector.note_success()
