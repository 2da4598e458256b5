from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from teamup.board import queries, writing
from teamup.board.forms import DocumentForm
from teamup.board.models import Document, WorkItem
from teamup.ground.errors import Conflict
from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.web.forms import posted, refusals_shown_on
from teamup.ground.web.pages import OrgRequest, page, versions_context
from teamup.members.access import member_view


@member_view()
def document(request: OrgRequest, document_id: UUID) -> HttpResponse:
    found = find(queries.visible_documents(request.actor), document_id)
    card, versions = found.work_item, versions_context(request, found.versions.defer("body"))
    return page(request, "board/document.html", team=card.team, card=card, document=found, **versions)


@member_view(Role.MEMBER)
def document_new(request: OrgRequest, work_item_id: UUID) -> HttpResponse:
    return _write(request, find(queries.visible_work_items(request.actor), work_item_id), None)


@member_view(Role.MEMBER)
def document_edit(request: OrgRequest, document_id: UUID) -> HttpResponse:
    found = find(queries.visible_documents(request.actor), document_id)
    return _write(request, found.work_item, found)


@member_view(Role.MEMBER, post_only=True)
def document_delete(request: OrgRequest, document_id: UUID) -> HttpResponse:
    found = find(queries.visible_documents(request.actor), document_id)
    writing.delete_document(actor=request.actor, document=found)
    messages.success(request, f"“{found.title}” is deleted.")
    return redirect(found.work_item)


def _write(request: OrgRequest, card: WorkItem, existing: Document | None) -> HttpResponse:
    form = DocumentForm(posted(request), row=existing)
    if form.is_valid():
        with refusals_shown_on(form), form.saving():
            return redirect(_save(request, card, form))
    return page(request, "board/document_form.html", team=card.team, card=card, document=existing, form=form)


def _save(request: OrgRequest, card: WorkItem, form: DocumentForm) -> Document:
    try:
        if form.row:
            return writing.update_document(actor=request.actor, document=form.row, **form.changes)
        return writing.write_document(actor=request.actor, work_item=card, **form.changes)
    except writing.LaterVersion as conflict:
        # Now that the writer has been told, their next save goes on top.
        form.data["based_on"] = conflict.number  # type: ignore[index]
        raise Conflict(f"{conflict.message} Save again to put your text on top of it.") from None
