"""A run as a person reads it."""

import json
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import QuerySet, TextField, prefetch_related_objects
from django.db.models.functions import Cast, Left

from assembler.conversations.models import Item
from assembler.runs.models import UNFINISHED, Question, Run
from governance.inbox.items import items_about
from governance.inbox.models import InboxItem
from governance.proposals.models import TOOK_EFFECT, Proposal, Waits
from governance.proposals.repeats import earlier_effect
from teamup.ground.db.prepared import prepared
from teamup.ground.models import JournalEntry
from teamup.ground.web.links import org_url

_FIXED_ON_THE_SEAT = (
    *("model_connection_missing", "seat_unavailable", "action_denied", "output_unusable", "output_empty"),
    *("step_limit", "token_limit", "time_limit"),
)
TURNS_PER_PAGE = 20
RESULT_CHARACTERS = 3000
_RECEIPT_CODES = ("proposal.executed", "effect.finished")


@prepared
def _proposals(source: str, ids: list[UUID] | None) -> QuerySet[Proposal]:
    """With only the start of each result, which can be long."""
    proposals = Proposal.objects.filter(source=source).select_related("target__team").defer("result")
    if ids is not None:
        proposals = proposals.filter(pk__in=ids)
    return proposals.annotate(result_start=Left(Cast("result", TextField()), RESULT_CHARACTERS + 1))


@prepared
def _questions(run_id: UUID) -> QuerySet[Question]:
    return Question.objects.filter(run=run_id)


@prepared
def _children(run_id: UUID) -> QuerySet[Run]:
    return Run.objects.filter(parent=run_id)


@prepared
def _inbox_items(subject_ids: list[UUID]) -> QuerySet[InboxItem]:
    return InboxItem.objects.filter(subject_id__in=subject_ids).order_by("pk")


@prepared
def _receipts(source: str, codes: tuple[str, ...]) -> QuerySet[JournalEntry]:
    return JournalEntry.objects.filter(chain=source, code__in=codes).order_by("position")


@prepared
def _items_of_turns(run_id: UUID) -> QuerySet[Item]:
    return Item.objects.filter(run_id=run_id, turn__isnull=False).select_related("turn").order_by("number")


@dataclass(frozen=True)
class TurnPage:
    """The last page has a run's latest turns, and is the one that opens."""

    items: list[Item]
    number: int = 1
    last_number: int = 1


def turn_page(run: Run, asked: str | None) -> TurnPage:
    if run.steps <= TURNS_PER_PAGE:
        return TurnPage(_items_of_turns.all(run.pk))
    items = _items_of_turns.build(run.pk)
    turn_ids = list(dict.fromkeys(items.values_list("turn", flat=True)))
    pages = Paginator(turn_ids, TURNS_PER_PAGE, orphans=TURNS_PER_PAGE // 2)
    page = pages.get_page(asked or pages.num_pages)
    return TurnPage(list(items.filter(turn__in=page.object_list)), page.number, pages.num_pages)


@prepared
def _hashes_of_effects(work_item_id: UUID) -> QuerySet[Proposal, tuple[UUID, str, str]]:
    effects = Proposal.objects.filter(TOOK_EFFECT, work_item=work_item_id)
    return effects.values_list("pk", "call_hash", "original_call_hash")


def timeline(run: Run, page: TurnPage) -> list[dict[str, Any]]:
    """The page's turns in order, each with its text and its calls."""
    ids = [item.proposal_id for item in page.items if item.proposal_id] if page.last_number > 1 else None
    proposals = {str(one.pk): _with_short_result(one) for one in _proposals.all(run.source, ids)}
    prefetch_related_objects([one for one in proposals.values() if one.is_outside], "dispatches")
    # What an executed question or delegation led to, by the id in its result.
    awaited = {str(one.pk): one for one in (*_questions.all(run.pk), *_children.all(run.pk))}
    subject_ids = [one.pk for one in (*proposals.values(), *awaited.values())]
    inbox_items = {str(item.subject_id): item for item in _inbox_items.all(subject_ids)}
    receipts = {entry.subject.partition(":")[2]: entry for entry in _receipts.all(run.source, _RECEIPT_CODES)}
    repeated = _earlier_effects(run, list(proposals.values()))
    turns: dict[Any, dict[str, Any]] = {}
    for item in page.items:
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
                    "earlier_effect": repeated.get(key),
                    "question": question,
                    "child": awaited.get(result.get("run", "")),
                    "is_text": not is_call,
                }
            )
    return list(turns.values())


def _with_short_result(proposal: Any) -> Proposal:
    """A long one stays unread, and the page links to it."""
    start = proposal.result_start or "null"
    proposal.has_long_result = len(start) > RESULT_CHARACTERS
    if not proposal.has_long_result:
        proposal.result = json.loads(start)
    return proposal


def _earlier_effects(run: Run, proposals: list[Proposal]) -> dict[str, Proposal | None]:
    """By the proposal's id. Few calls repeat anything, so one query rules out the rest."""
    if run.work_item_id is None:
        return {}
    effects = _hashes_of_effects.all(run.work_item_id)

    def may_repeat(proposal: Proposal) -> bool:
        others = [hashes for effect_id, *hashes in effects if effect_id != proposal.pk]
        if proposal.is_outside and not proposal.is_settled:
            return bool(others)
        return any(proposal.call_hash in hashes for hashes in others)

    return {str(proposal.pk): earlier_effect(proposal) for proposal in proposals if may_repeat(proposal)}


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
