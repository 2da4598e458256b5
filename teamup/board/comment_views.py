from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from teamup.board import queries, writing
from teamup.board.forms import CommentEditForm
from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.web.forms import posted, refusals_shown_on
from teamup.ground.web.pages import OrgRequest, page
from teamup.members.access import member_view


@member_view(Role.MEMBER)
def comment_edit(request: OrgRequest, comment_id: UUID) -> HttpResponse:
    comment = find(queries.visible_comments(request.actor), comment_id)
    writing.require_can_edit(request.actor, comment)
    form = CommentEditForm(posted(request), row=comment)
    if form.is_valid():
        with refusals_shown_on(form), form.saving():
            if form.changes:
                writing.edit_comment(actor=request.actor, comment=comment, **form.changes)
            return redirect(comment)
    card = comment.work_item
    return page(request, "board/comment_form.html", team=card.team, card=card, comment=comment, form=form)


@member_view(Role.MEMBER, post_only=True)
def comment_delete(request: OrgRequest, comment_id: UUID) -> HttpResponse:
    comment = find(queries.visible_comments(request.actor), comment_id)
    writing.delete_comment(actor=request.actor, comment=comment)
    messages.success(request, "The comment is deleted.")
    return redirect(comment.work_item)
