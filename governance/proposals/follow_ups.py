"""A held reply is flagged when its customer writes again."""

from governance.inbox.items import update_item
from governance.proposals.models import INBOX_KIND, Proposal, Status
from teamup.board.models import Comment
from teamup.board.writing import CommentAdded
from teamup.ground.text import one_line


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
