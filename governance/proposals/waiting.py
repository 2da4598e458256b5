"""Approved proposals that wait for an admin: for consent, or for a stop to be lifted."""

from uuid import UUID

from django.db.models import QuerySet

from governance.connectors.changes import ConnectorChanged
from governance.connectors.definitions import ActionSettled
from governance.connectors.models import Connector
from governance.connectors.tools import ToolChanged
from governance.gate.stops import StopLifted
from governance.inbox.items import close_item, open_item_once
from governance.proposals.execution import carry_out
from governance.proposals.models import CONSENT_KIND, TOOL_KIND, Proposal, Status, Waits
from governance.proposals.source import lock_proposal
from teamup.ground.db.unit_of_work import update_later
from teamup.ground.jobs.queue import enqueue
from teamup.ground.jobs.runner import Lease

RELEASE = "proposals.release"


def wait_for_consent(proposal: Proposal, connector: Connector) -> None:
    update_later(proposal, waits=Waits.CONSENT)
    reason = "Calls wait until an admin gives it."
    open_item_once(
        CONSENT_KIND,
        connector.pk,
        title=f"{connector.name} needs consent",
        summary=connector.address,
        reason=reason,
    )


def waiting_for_consent(connector_id: UUID) -> QuerySet[Proposal]:
    return Proposal.objects.filter(
        status=Status.APPROVED, waits=Waits.CONSENT, destination__connector=str(connector_id)
    )


def go_on_after_consent(event: ConnectorChanged) -> None:
    close_item(CONSENT_KIND, event.connector.pk, outcome=event.how, by=event.actor.name)
    enqueue(RELEASE, waits=Waits.CONSENT)


def go_on_after_stop(event: StopLifted) -> None:
    enqueue(RELEASE, waits=Waits.STOP)


def release(lease: Lease, *, waits: str) -> None:
    """Each one is asked about afresh, and waits again if it must."""
    waiting = Proposal.objects.filter(status=Status.APPROVED, waits=waits)
    for stale in waiting.only("source", "batch", "work_item", "target").order_by("pk"):
        with lease.transaction(), lock_proposal(stale) as (source, proposal):
            update_later(proposal, waits="")
            carry_out(source, proposal.batch)


def show_admins_the_change(event: ToolChanged) -> None:
    title, reason = (
        f"A tool of {event.row.connector.name} has changed",
        "It is off until an admin has seen how.",
    )
    open_item_once(TOOL_KIND, event.row.pk, title=title, summary=event.row.full_name, reason=reason)


def close_with_the_change(event: ActionSettled) -> None:
    close_item(TOOL_KIND, event.row.pk, outcome="seen", by=event.actor.name)
