"""What keeps proposals from their connector: a consent that has ended, and a tool that has changed."""

from typing import Any

from governance.connectors.definitions import leave_switched_off
from governance.connectors.models import Connector, ConnectorAction
from governance.inbox.kinds import Next, Shown
from governance.inbox.models import InboxItem
from governance.proposals.waiting import waiting_for_consent
from teamup.ground.web.pages import OrgRequest


def consent_detail(request: OrgRequest, item: InboxItem) -> dict[str, Any]:
    waiting = waiting_for_consent(item.subject_id).order_by("pk")[:20]
    return {"connector": Connector.objects.filter(pk=item.subject_id).first(), "waiting": waiting}


def tool_detail(request: OrgRequest, item: InboxItem) -> Shown:
    row = ConnectorAction.objects.select_related("connector").filter(pk=item.subject_id).first()
    if row and request.method == "POST":
        leave_switched_off(actor=request.actor, row=row)
        return Next()
    return {"tool_row": row}
