"""A run as a person reads it."""

from typing import Any

from assembler.conversations.models import Item
from assembler.runs.models import UNFINISHED, Run
from governance.inbox.items import items_about
from governance.inbox.models import InboxItem
from governance.proposals.models import Proposal, Waits
from teamup.ground.models import JournalEntry
from teamup.ground.web.links import org_url

_FIXED_ON_THE_SEAT = (
    *("model_connection_missing", "seat_unavailable", "action_denied", "output_unusable", "output_empty"),
    *("step_limit", "token_limit", "time_limit"),
)


def timeline(run: Run) -> list[dict[str, Any]]:
    """Its turns in order, each with its text and its calls."""
    proposals = {
        str(one.pk): one
        for one in Proposal.objects.filter(source=run.source)
        .select_related("target__team")
        .prefetch_related("dispatches")
    }
    # What an executed question or delegation led to, by the id in its result.
    awaited = {str(one.pk): one for one in (*run.questions.all(), *run.children.all())}
    inbox_items = items_about([*proposals, *awaited])
    executed = JournalEntry.objects.filter(
        chain=run.source, code__in=("proposal.executed", "effect.finished")
    ).order_by("position")
    receipts = {entry.subject.partition(":")[2]: entry for entry in executed}
    turns: dict[Any, dict[str, Any]] = {}
    for item in (
        Item.objects.filter(run_id=run.pk, turn__isnull=False).select_related("turn").order_by("number")
    ):
        turn = turns.setdefault(item.turn_id, {"turn": item.turn, "text": "", "calls": []})
        is_call = item.kind == Item.Kind.CALL
        key = str(item.proposal_id)
        proposal = proposals.get(key)
        if not is_call:
            turn |= {"text": item.text, "is_summary": item.kind == Item.Kind.SUMMARY}
        if is_call or proposal:
            result = (proposal.result or {}) if proposal and proposal.sequel else {}
            question = awaited.get(result.get("question", ""))
            turn["calls"].append(
                {
                    **item.data,
                    "proposal": proposal,
                    "inbox_item": inbox_items.get(str(question.pk) if question else key),
                    "receipt": receipts.get(key),
                    "question": question,
                    "child": awaited.get(result.get("run", "")),
                    "is_text": not is_call,
                }
            )
    return list(turns.values())


def pipeline_steps(run: Run) -> list[dict[str, Any]]:
    runs = {
        str(one.pk): one
        for one in Run.objects.filter(pk__in=[step["run"] for step in run.checkpoints if step["run"]])
    }
    return [{**step, "run": runs.get(step["run"])} for step in run.checkpoints]


def waiting_item(run: Run) -> InboxItem | None:
    """The oldest inbox item that this run, or one that it started on its team, waits for."""
    held = Proposal.objects.filter(source=run.source, status="held").values_list("pk", flat=True)
    needing_consent = Proposal.objects.filter(source=run.source, waits=Waits.CONSENT).values_list(
        "destination", flat=True
    )
    subjects = [
        *held,
        *run.questions.values_list("pk", flat=True),
        *(one["connector"] for one in needing_consent),
    ]
    asked = items_about([*subjects, *filter(None, [run.waits_on, run.doubt_id])]).values()
    below = (waiting_item(child) for child in run.children.filter(status__in=UNFINISHED, team=run.team_id))
    return next((item for item in asked if item.is_open), None) or next(filter(None, below), None)


def remedy(run: Run) -> tuple[str, str] | None:
    """Where an admin goes to mend what made the run fail."""
    if run.error_code in _FIXED_ON_THE_SEAT and run.seat_id:
        return "Edit the seat", org_url("seat_edit", run.seat_id)
    if run.error_code.startswith(("provider_", "model_", "request_", "address_", "key_", "output_truncated")):
        key = run.model_connection_id or run.failed_connection_id
        return "Check the model connection", org_url("connection", key) if key else org_url("connections")
    return None
