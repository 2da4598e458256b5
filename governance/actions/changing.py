"""The built-in actions that change the board or the team's memory."""

import re
from typing import Any

from django.db.models import Q

from governance.actions.reading import outline
from governance.actions.registry import WORK_ITEM, Arguments, Call, Risk, action, takes, text
from governance.actions.titles import list_titles
from teamup.board import changes, writing
from teamup.board.models import MAX_DOCUMENT_LENGTH, MAX_TEXT_LENGTH, MAX_TITLE_LENGTH, WorkItem
from teamup.board.queries import column_for
from teamup.ground.errors import Invalid
from teamup.ground.ids import parse_id
from teamup.ground.text import one_line
from teamup.memory.changes import add_memory
from teamup.memory.models import MAX_MEMORY_LENGTH

MAX_SUBTASKS = 50


def _refuse_blanks(call: Call) -> None:
    for name, value in call.arguments.items():
        if any(part and not part.strip() for part in (value if isinstance(value, list) else [value])):
            raise Invalid.field(f"arguments.{name}", "Must not be blank.")


@action(
    risk=Risk.DRAFT,
    verb="comment",
    description="Add a comment to a work item.",
    schema=takes("body", body=text("Markdown.", MAX_TEXT_LENGTH), work_item=WORK_ITEM),
    card_argument="work_item",
    check=_refuse_blanks,
    from_text=lambda answer, card: {"body": answer},
)
def comment(call: Call) -> dict[str, Any]:
    added = writing.comment_on_locked_card(call.actor, call.card, call.arguments["body"])
    return {"comment": str(added.pk), "work_item": call.card.key}


def _document_from_text(answer: str, card: WorkItem) -> Arguments:
    heading = re.match(r"#{1,3} +(\S.*)", answer)
    return {"title": one_line(heading[1], MAX_TITLE_LENGTH) if heading else card.title, "body": answer}


@action(
    risk=Risk.DRAFT,
    verb="write a document",
    description="Write a document on a work item. An existing title gets a new version.",
    schema=takes(
        "title",
        "body",
        title=text("The document's title.", MAX_TITLE_LENGTH),
        body=text("The whole document, in Markdown.", MAX_DOCUMENT_LENGTH),
        work_item=WORK_ITEM,
    ),
    card_argument="work_item",
    check=_refuse_blanks,
    from_text=_document_from_text,
)
def write_document(call: Call) -> dict[str, Any]:
    title, body = call.arguments["title"], call.arguments["body"]
    document = writing.write_document(actor=call.actor, work_item=call.card, title=title, body=body)
    version = document.latest.number if document.latest else None
    return {
        "document": str(document.pk),
        "title": document.title,
        "version": version,
        "work_item": call.card.key,
    }


def _subtasks_from_text(answer: str, card: WorkItem) -> Arguments:
    if titles := list_titles(answer):
        return {"titles": titles}
    raise Invalid("It holds no list to make sub-tasks from.")


@action(
    risk=Risk.PUBLISH,
    verb="create sub-tasks",
    description="Create child work items under a work item, one for each title.",
    schema=takes(
        "titles",
        titles={
            "type": "array",
            "items": text("A sub-task's title.", MAX_TITLE_LENGTH),
            "minItems": 1,
            "maxItems": MAX_SUBTASKS,
        },
        work_item=WORK_ITEM,
    ),
    card_argument="work_item",
    check=_refuse_blanks,
    from_text=_subtasks_from_text,
)
def create_subtasks(call: Call) -> dict[str, Any]:
    children = [
        changes.create_work_item(actor=call.actor, team=call.seat.team, parent=call.card, title=title.strip())
        for title in call.arguments["titles"]
    ]
    return {"created": [outline(child) for child in children]}


def _work_item_changes(call: Call) -> dict[str, Any]:
    _refuse_blanks(call)
    wanted = {name: value for name, value in call.arguments.items() if name != "work_item"}
    if not wanted:
        raise Invalid.field("arguments", "Give at least one of status, title, description and seat.")
    if "status" in wanted:
        column_for(call.seat.team_id, wanted["status"])
    if named := wanted.get("seat"):
        seats = call.seat.team.seats.all()
        wanted["seat"] = seats.filter(Q(slug=named) | Q(pk=parse_id(named))).first()
        if wanted["seat"] is None:
            slugs = ", ".join(seats.values_list("slug", flat=True))
            raise Invalid.field("arguments.seat", f"This team has no such seat. Use one of: {slugs}.")
    elif "seat" in wanted:
        wanted["seat"] = None
    return wanted


@action(
    risk=Risk.PUBLISH,
    verb="change a work item",
    description="Change a work item. Give only what should change.",
    schema=takes(
        status=text("A column's key.", 50),
        title=text("The new title.", MAX_TITLE_LENGTH),
        description={"type": "string", "description": "The new description.", "maxLength": MAX_TEXT_LENGTH},
        seat={"type": "string", "description": "The slug of the seat to give it to; empty for nobody."},
        work_item=WORK_ITEM,
    ),
    card_argument="work_item",
    check=_work_item_changes,
)
def update_work_item(call: Call) -> dict[str, Any]:
    return outline(
        changes.update_work_item(actor=call.actor, work_item=call.card, **_work_item_changes(call))
    )


@action(
    risk=Risk.PUBLISH,
    verb="remember a fact",
    description="Add a lasting fact to the team's memory.",
    schema=takes("text", text=text("One fact that makes sense alone.", MAX_MEMORY_LENGTH)),
    check=_refuse_blanks,
    from_text=lambda answer, card: {"text": answer},
)
def remember(call: Call) -> dict[str, Any]:
    return {"memory": str(add_memory(actor=call.actor, team=call.seat.team, text=call.arguments["text"]).pk)}


@action(
    risk=Risk.DESTRUCTIVE,
    verb="delete a work item",
    description="Delete a work item for good, with its comments and documents.",
    schema=takes("id", id=text("The work item's key or id.", 50)),
    card_argument="id",
)
def delete_work_item(call: Call) -> dict[str, Any]:
    changes.delete_work_item(actor=call.actor, work_item=call.card)
    return {"deleted": call.card.key}
