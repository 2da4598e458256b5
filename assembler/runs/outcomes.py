"""What became of a run's calls, worded for its model. It only reads."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from assembler.conversations.models import Item
from assembler.providers.tokens import cut_to
from assembler.runs.models import Question, Run, Trigger, run_id_of
from assembler.runs.models import Status as RunStatus
from governance.actions.registry import Risk, find_action
from governance.proposals.models import TURNED_DOWN, Proposal, Sequel, Status
from governance.proposals.reports import NO_EFFECT, report
from teamup.board.models import Comment

MAX_RETRIES_FOLLOWED = 20


@dataclass
class OpenCalls:
    """The last turn's calls, while they have no results."""

    results: list[Item] = field(default_factory=list)
    needs_person: bool = False
    needs_time: bool = False
    bring_outside_text: bool = False

    @property
    def are_decided(self) -> bool:
        return not (self.needs_person or self.needs_time)


def as_text(run: Run, told: dict[str, Any]) -> str:
    return cut_to(json.dumps(told, ensure_ascii=False), run.limits["result_tokens"])


def last_item(run: Run) -> Item | None:
    return Item.objects.filter(
        conversation=run.conversation_id, number=run.conversation.length - 1, run_id=run.pk
    ).first()


def open_calls(run: Run, last: Item | None) -> OpenCalls:
    found = OpenCalls()
    if last is None or last.kind != Item.Kind.CALL:
        return found
    calls = [
        item.data for item in Item.objects.filter(turn=last.turn_id, kind=Item.Kind.CALL).order_by("number")
    ]
    keys = [key for call in calls if (key := call.get("proposal") or call.get("repeats"))]
    proposals = {str(proposal.pk): proposal for proposal in Proposal.objects.filter(pk__in=keys)}
    told: dict[str, Any]
    for call in calls:
        if "error" in call:
            told = {"status": "error", "message": f"{call['error']} {NO_EFFECT}"}
        elif "repeats" in call:
            message = (
                "You made this same call before, so it was not run again. Go on, or give your final answer."
            )
            told = {
                "status": "repeated",
                "message": message,
                "first_time": _outcome(proposals[call["repeats"]], first := OpenCalls()),
            }
            found.bring_outside_text |= first.bring_outside_text
        else:
            told = _outcome(proposals[call["proposal"]], found)
        data = {
            "id": call["id"],
            "name": call["name"],
            "text": as_text(run, told),
            "is_error": told["status"] != "executed",
        }
        found.results.append(Item(kind=Item.Kind.RESULT, data=data))
    return found


def waiting_on(run: Run) -> OpenCalls:
    """Like `open_calls`, but also for an answer that was proposed as the primary action."""
    if run.checkpoints:
        step = run.children.filter(finished_at=None).first()
        return OpenCalls(needs_person=bool(step and step.needs_person), needs_time=bool(step))
    last = last_item(run)
    if last and last.kind == Item.Kind.MESSAGE and "proposal" in last.data:
        _outcome(Proposal.objects.get(pk=last.data["proposal"]), waits := OpenCalls())
        return waits
    return open_calls(run, last)


def ended_sequel(run: Run) -> tuple[Proposal, bool] | None:
    """A question or a delegation that has come to its end, and whether that was a good one."""
    proposal = Proposal.objects.filter(source=run.source, sequel=Sequel.OPEN).first()
    if proposal is None:
        return None
    told = _outcome(proposal, waits := OpenCalls())
    return (
        (proposal, told["status"] == Status.EXECUTED and "not_done" not in told["result"])
        if waits.are_decided
        else None
    )


def _outcome(proposal: Proposal, waits: OpenCalls) -> dict[str, Any]:
    """A question or a delegation is executed once it exists, and its real result comes later."""
    told = report(proposal)
    waits.needs_person |= proposal.needs_person
    waits.bring_outside_text |= proposal.brought_outside_text
    waits.needs_time |= not proposal.is_settled
    if proposal.status == Status.EXECUTED and proposal.action == "ask_person":
        question = Question.objects.get(pk=(proposal.result or {})["question"])
        waits.needs_person |= question.status == Question.Status.OPEN
        if question.status != Question.Status.ANSWERED:
            return {"status": "withdrawn", "message": "The run ended before anyone answered."}
        told["result"] = {"answer": question.answer, "answered_by": question.answered_by}
    elif proposal.status == Status.EXECUTED and proposal.action == "delegate":
        child = Run.objects.filter(pk=(proposal.result or {})["run"]).first()
        waits.needs_time |= child is not None and not child.is_finished
        waits.needs_person |= child is not None and child.needs_person
        waits.bring_outside_text |= child is not None and child.origin["read_outside_text"]
        if child is None or child.status != RunStatus.COMPLETED:
            why = child.error_message or child.cancel_reason if child else ""
            return {"status": "failed", "message": f"The other agent did not finish. {why}".strip()}
        told["result"] = {"answer": child.output, **({"not_done": child.refusal} if child.refusal else {})}
    return told


def unread_follow_up(run: Run) -> Comment | None:
    """What someone outside wrote on its card after its prompt was made."""
    if run.work_item_id is None or not run.origin["read_outside_text"]:
        return None
    seen = run.conversation.state.get("last_comment")
    later = Q(pk__gt=seen) if seen else Q(created_at__gt=run.created_at)
    return Comment.objects.filter(later, work_item=run.work_item_id, is_from_outside=True).first()


def retried_sources(run: Run) -> list[str]:
    sources: list[str] = []
    while run.retry_of and len(sources) < MAX_RETRIES_FOLLOWED:
        run = run.retry_of
        sources.append(run.source)
    return sources


def earlier_sources(run: Run) -> list[str]:
    """The runs whose calls this one may not repeat. Delegating again must not be a way to ask twice."""
    if run.trigger != Trigger.DELEGATION or run.parent is None:
        return retried_sources(run)
    parents = [run.parent_id, *map(run_id_of, retried_sources(run.parent))]
    siblings = Run.objects.filter(parent__in=parents, pk__lt=run.pk).only("pk")
    return [sibling.source for sibling in siblings]


def changes_of(run: Run, *, with_retried: bool = False) -> QuerySet[Proposal]:
    sources = [run.source, *(retried_sources(run) if with_retried else [])]
    # Delegating changes nothing by itself, so the answer that follows is still the run's own work.
    return Proposal.objects.filter(source__in=sources).exclude(risk=Risk.READ).exclude(action="delegate")


def answer_was_proposed(run: Run) -> bool:
    last = Item.objects.filter(run_id=run.pk).order_by("number").last()
    return last is not None and last.kind == Item.Kind.MESSAGE and "proposal" in last.data


def standing_refusal(run: Run) -> str:
    """Why the work is not done: a change was refused, and no later one of its kind took effect."""
    changes = _as_last_tried(changes_of(run, with_retried=True).order_by("pk").defer("arguments", "result"))
    # An earlier attempt's rejection stands only while this one has proposed nothing.
    own = [one for one in changes if one.source == run.source]
    changes = own or [one for one in changes if one.status == Status.REJECTED]
    if any(one.status != Status.SENT_BACK for one in changes[-1:]):
        changes = [one for one in changes if one.status != Status.SENT_BACK]
    last_batch = {one.action: one.batch for one in changes}
    standing = [one for one in changes if one.batch == last_batch[one.action]]
    for proposal in standing:
        if proposal.status in TURNED_DOWN:
            return f"{proposal.get_status_display()} by {proposal.decided_by}" + (
                f": {proposal.note}" if proposal.note else "."
            )
    failed = [one for one in standing if one.error and not one.took_effect]
    return failed[0].error if failed else _unmended_call(run, own)


def _as_last_tried(changes: Iterable[Proposal]) -> list[Proposal]:
    """A reviewer's "Try again" is a proposal of its own. Once it has taken effect, it stands in for the first."""
    first_tries: dict[UUID, Proposal] = {}
    first_try_of: dict[UUID | None, Proposal] = {}
    for proposal in changes:
        first = first_try_of[proposal.pk] = first_try_of.get(proposal.retry_of_id, proposal)
        if proposal is first or proposal.took_effect:
            proposal.batch = first.batch
            first_tries[first.pk] = proposal
    return list(first_tries.values())


def calls_of(run: Run) -> list[dict[str, Any]]:
    return list(
        Item.objects.filter(run_id=run.pk, kind=Item.Kind.CALL)
        .order_by("number")
        .values_list("data", flat=True)
    )


def _unmended_call(run: Run, changes: list[Proposal]) -> str:
    """A change whose arguments were invalid, and that was never made in any other way."""
    made = {one.action for one in changes} | {"delegate"}
    for call in calls_of(run):
        action = find_action(call["name"])
        if "error" in call and action and action.risk != Risk.READ and action.name not in made:
            return "" if answer_was_proposed(run) else f"It could not {action.verb}. {call['error']}"
    return ""
