"""The built-in actions that only read."""

from typing import Any

from governance.actions.registry import WORK_ITEM, Call, Risk, action, takes, text
from teamup.board.models import WorkItem
from teamup.board.queries import search, visible_work_items
from teamup.ground.errors import Invalid
from teamup.ground.text import shorten
from teamup.memory.audiences import Reader
from teamup.memory.recall import recall

MAX_READ_LENGTH = 20_000
MAX_LISTED = 20
_MARK = "has_outside_text"


def outline(card: WorkItem) -> dict[str, Any]:
    seat = card.seat.slug if card.seat else None
    facts = {"id": str(card.pk), "key": card.key, "title": card.title, "status": card.status, "seat": seat}
    return facts | _mark(card)


def _mark(card: WorkItem) -> dict[str, Any]:
    return {_MARK: True} if card.has_outside_text else {}


def holds_outside_text(result: Any) -> bool:
    """Whether a built-in action's result quotes a card that has text from outside."""
    if isinstance(result, dict):
        return _MARK in result or any(map(holds_outside_text, result.values()))
    return isinstance(result, list) and any(map(holds_outside_text, result))


@action(
    risk=Risk.READ,
    verb="read a work item",
    description="Read a work item with its children, latest comments and document titles, or one of its documents.",
    schema=takes(
        work_item=WORK_ITEM,
        document={"type": "string", "description": "A document's title, or an attachment's name."},
    ),
    card_argument="work_item",
)
def read_work_item(call: Call) -> dict[str, Any]:
    card = call.card
    if title := call.arguments.get("document"):
        body = card.documents.filter(title=title).values_list("latest__body", flat=True).first()
        body = (
            body or card.attachments.filter(name=title).order_by("-pk").values_list("text", flat=True).first()
        )
        if body is None:
            raise Invalid.field("document", "This work item has no document or attachment of that name.")
        return {"title": title, "body": shorten(body, MAX_READ_LENGTH)} | _mark(card)
    comments = list(card.comments.order_by("-pk")[:10])[::-1]
    children = visible_work_items(call.actor).filter(parent=card).order_by("number")
    return outline(card) | {
        "description": shorten(card.description, MAX_READ_LENGTH),
        **card.particulars(),
        "parent": card.parent.key if card.parent else None,
        "children": [outline(child) for child in children[:50]],
        "comments": [{"author": one.author_name, "body": shorten(one.body, 2000)} for one in comments],
        "attachments": list(card.attachments.values_list("name", flat=True)[:MAX_LISTED]),
        "documents": list(card.documents.values_list("title", flat=True)[:MAX_LISTED]),
    }


@action(
    risk=Risk.READ,
    verb="search the board",
    description="Find work items on the team's board, newest first.",
    schema=takes(
        query={"type": "string", "description": "Words that must all appear.", "maxLength": 500},
        status={"type": "string", "description": "A column's key."},
    ),
)
def search_board(call: Call) -> dict[str, Any]:
    cards = search(visible_work_items(call.actor), call.arguments.get("query", ""))
    if status := call.arguments.get("status"):
        cards = cards.filter(column__key=status)
    return {"work_items": [outline(card) for card in cards.order_by("-pk")[:MAX_LISTED]]}


@action(
    risk=Risk.READ,
    verb="search the team's memory",
    description="Search the team's decisions, facts and lessons.",
    schema=takes("query", query=text("What you want to know.", 1000)),
)
def search_memory(call: Call) -> dict[str, Any]:
    found = recall(
        call.seat.team_id,
        call.arguments["query"],
        limit=5,
        semantic=False,
        reader=Reader(call.seat.pk, call.origin.skills),
    )
    return {
        "memories": [
            {"kind": memory.kind, "text": memory.text} for memory in found if not memory.has_outside_text
        ]
    }
