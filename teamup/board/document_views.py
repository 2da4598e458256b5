from uuid import UUID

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


def _write(request: OrgRequest, card: WorkItem, existing: Document | None) -> HttpResponse:
    form = DocumentForm(posted(request))
    if existing and existing.latest:
        form.initial = {
            "title": existing.title,
            "body": existing.latest.body,
            "based_on": existing.latest.number,
        }
        form.fields["title"].disabled = True
    if form.is_valid():
        with refusals_shown_on(form):
            try:
                return redirect(
                    writing.write_document(actor=request.actor, work_item=card, **form.cleaned_data)
                )
            except Conflict as conflict:
                # Now that the writer has been told, their next save goes on top.
                newest = card.documents.values_list("latest__number", flat=True).get(
                    title=form.cleaned_data["title"]
                )
                form.data = {**request.POST.dict(), "based_on": newest}
                raise Conflict(f"{conflict.message} Save again to put your text on top of it.") from None
    return page(request, "board/document_form.html", team=card.team, card=card, document=existing, form=form)
