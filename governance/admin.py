from governance.inbox.models import InboxItem
from governance.proposals.models import Proposal
from governance.reviews.models import Review
from teamup.ground.admin.base import register_read_only

register_read_only(InboxItem, Proposal, Review)
