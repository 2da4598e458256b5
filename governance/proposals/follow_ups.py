"""What arrives from outside, as the inbox shows it."""

from governance.inbox.items import close_as_decided, close_item, open_item_once, update_item
from governance.inbox.kinds import Next, Shown, inbox_kind
from governance.inbox.models import InboxItem
from governance.proposals.models import INBOX_KIND, Proposal, Status
from teamup.board.models import Comment
from teamup.board.writing import CommentAdded
from teamup.ground.events import on
from teamup.ground.text import one_line
from teamup.ground.web.pages import OrgRequest
from teamup.intake.mailboxes import MailboxChecked
from teamup.intake.models import Mailbox

MAILBOX_KIND = "mailbox"


@on(CommentAdded)
def flag_held_replies(event: CommentAdded) -> None:
    if event.comment.is_from_outside:
        flag_as_overtaken(event.comment)


def flag_as_overtaken(comment: Comment) -> None:
    reason = one_line(f"{comment.author_name} has written again, and the agent had not read that.", 300)
    for key in Proposal.objects.filter(work_item=comment.work_item_id, status=Status.HELD).values_list(
        "pk", flat=True
    ):
        # Out of its group too, so that it can't be approved without a look at the follow-up.
        update_item(INBOX_KIND, key, reason=reason, group="")


@on(MailboxChecked)
def tell_admins_of_a_broken_mailbox(event: MailboxChecked) -> None:
    mailbox = event.mailbox
    if event.is_broken:
        open_item_once(
            MAILBOX_KIND, mailbox.pk, title=f"The mailbox {mailbox.name} can't be read", summary=mailbox.error
        )
    else:
        close_item(MAILBOX_KIND, mailbox.pk, outcome="mended")


@inbox_kind(MAILBOX_KIND)
def mailbox_detail(request: OrgRequest, item: InboxItem) -> Shown:
    if request.method == "POST":
        close_as_decided(MAILBOX_KIND, item.subject_id, outcome="dismissed", actor=request.actor)
        return Next()
    return {"mailbox": Mailbox.objects.filter(pk=item.subject_id).first()}
