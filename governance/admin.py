from governance.audit.models import Verification
from governance.connectors.models import Connector, ConnectorAction, ConsentRequest
from governance.gate.models import Stop
from governance.inbox.models import InboxItem
from governance.proposals.models import Dispatch, Proposal
from governance.reviews.models import Review
from teamup.ground.admin.base import register_read_only

register_read_only(InboxItem, Proposal, Dispatch, Review, Stop, Verification)
register_read_only(Connector, ConnectorAction, ConsentRequest)
