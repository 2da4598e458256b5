"""A run as a person reads it."""

from typing import Any

from assembler.conversations.models import Item
from assembler.runs.models import Run
from governance.inbox.models import InboxItem
from governance.proposals.models import Proposal
from teamup.ground.models import JournalEntry
from teamup.ground.web.links import org_url

_FIXED_ON_THE_SEAT = (
    "model_connection_missing",
    "step_limit",
    "action_denied",
    "output_unusable",
    "output_empty",
)


def timeline(run: Run) -> list[dict[str, Any]]:
    """Its turns in order, each with its text and its calls."""
    proposals = {
        str(one.pk): one for one in Proposal.objects.filter(source=run.source).select_related("target__team")
    }
    inbox_items = {
        str(one.subject_id): one for one in InboxItem.objects.filter(subject_id__in=proposals).order_by("pk")
    }
    executed = JournalEntry.objects.filter(chain=run.source, code="proposal.executed")
    receipts = {entry.subject.partition(":")[2]: entry for entry in executed}
    turns: dict[Any, dict[str, Any]] = {}
    for item in (
        Item.objects.filter(run_id=run.pk, turn__isnull=False).select_related("turn").order_by("number")
    ):
        turn = turns.setdefault(item.turn_id, {"turn": item.turn, "text": "", "calls": []})
        key = item.data.get("proposal")
        if item.kind == Item.Kind.MESSAGE:
            turn["text"] = item.data["text"]
        if item.kind == Item.Kind.CALL or key in proposals:
            linked = {
                "proposal": proposals.get(key),
                "inbox_item": inbox_items.get(key),
                "receipt": receipts.get(key),
            }
            turn["calls"].append({**item.data, **linked, "is_text": item.kind == Item.Kind.MESSAGE})
    return list(turns.values())


def remedy(run: Run) -> tuple[str, str] | None:
    """Where an admin goes to mend what made the run fail."""
    if run.error_code in _FIXED_ON_THE_SEAT and run.seat_id:
        return "Edit the seat", org_url("seat_edit", run.seat_id)
    if run.error_code.startswith(("provider_", "model_", "request_", "address_", "key_", "output_truncated")):
        key = run.model_connection_id
        return "Check the model connection", org_url("connection", key) if key else org_url("connections")
    return None
