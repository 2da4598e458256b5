"""What became of a run's calls, worded for its model."""

import json
from typing import Any

from assembler.conversations.models import Item
from assembler.conversations.store import append
from assembler.prompts.fitting import cut_to
from assembler.runs.models import Run
from governance.actions.registry import Risk
from governance.proposals.models import Proposal, Status

_NO_EFFECT = "Nothing was changed."


def report(proposal: Proposal) -> dict[str, Any]:
    told: dict[str, Any] = {"status": proposal.status}
    if proposal.status == Status.REJECTED:
        told["message"] = f"A reviewer rejected this. {_NO_EFFECT} Do not propose it again unchanged."
    elif proposal.error:
        told["message"] = f"{proposal.error} {_NO_EFFECT}"
    elif proposal.was_edited:
        told["message"] = (
            "A reviewer edited the arguments before approving. Their version was used, and is final."
        )
    if proposal.note:
        told["reviewer_note"] = proposal.note
    if proposal.status == Status.EXECUTED:
        told["result"] = proposal.result
    if proposal.was_edited:
        told["edited_arguments"] = proposal.arguments
    return told


def as_text(run: Run, told: dict[str, Any]) -> str:
    return cut_to(json.dumps(told, ensure_ascii=False), run.limits["result_tokens"])


def last_item(run: Run) -> Item | None:
    return Item.objects.filter(
        conversation=run.conversation_id, number=run.conversation.length - 1, run_id=run.pk
    ).first()


def answer_open_calls(run: Run, *, at_end: bool = False) -> bool:
    """Gives the last turn's calls their results, all together. False while one is still undecided."""
    last = last_item(run)
    if last is None or last.kind != Item.Kind.CALL:
        return True
    calls = [
        item.data for item in Item.objects.filter(turn=last.turn_id, kind=Item.Kind.CALL).order_by("number")
    ]
    found = Proposal.objects.filter(
        pk__in=[key for call in calls if (key := call.get("proposal") or call.get("repeats"))]
    )
    proposals = {str(proposal.pk): proposal for proposal in found}
    if not at_end and not all(proposal.is_settled for proposal in proposals.values()):
        return False
    results = []
    for call in calls:
        told = _told(call, proposals)
        data = {
            "id": call["id"],
            "name": call["name"],
            "text": as_text(run, told),
            "is_error": told["status"] != "executed",
        }
        results.append(Item(kind=Item.Kind.RESULT, data=data))
    append(run.conversation, results, run_id=run.pk)
    return True


def _told(call: dict[str, Any], proposals: dict[str, Proposal]) -> dict[str, Any]:
    if "proposal" in call:
        return report(proposals[call["proposal"]])
    if "repeats" in call:
        message = "You made this same call before, so it was not run again. Go on, or give your final answer."
        return {"status": "repeated", "message": message, "first_time": report(proposals[call["repeats"]])}
    return {"status": "error", "message": f"{call['error']} {_NO_EFFECT}"}


def changes_of(run: Run) -> Any:
    return Proposal.objects.filter(source=run.source).exclude(risk=Risk.READ)


def standing_refusal(run: Run) -> str:
    """Why the work is not done: a change was refused, and no later one of its kind took effect."""
    latest = {
        proposal.action: proposal for proposal in changes_of(run).order_by("pk").defer("arguments", "result")
    }
    for proposal in latest.values():
        if proposal.status == Status.REJECTED:
            return f"Rejected by {proposal.decided_by}" + (f": {proposal.note}" if proposal.note else ".")
    return next((proposal.error for proposal in latest.values() if proposal.error), "")
