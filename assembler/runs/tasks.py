"""What a run is told to do, by what started it."""

import json
from typing import Any

from assembler.prompts.assembly import Task
from assembler.prompts.fitting import Part
from assembler.runs import outcomes
from assembler.runs.doubts import findings
from assembler.runs.models import Run, Trigger
from governance.proposals.models import Status as ProposalStatus
from governance.proposals.reports import finding_of
from teamup.board.models import WorkItem
from teamup.ground.journal.format import digest

SHOWN_COMMENTS = 10
SHOWN_CHILDREN = 50
_ASKS = {
    Trigger.ASSIGNMENT: "The work item is yours. Do it now.",
    Trigger.STEP: "The work item is passing through a pipeline. Do your part of it now.",
    Trigger.MENTION: "You were mentioned in this comment on the work item. Answer it.",
    Trigger.DELEGATION: "Another agent asks this of you. Your final words go back to it.",
}


def task_of(run: Run) -> Task:
    card = run.work_item
    parts, state = _card_news(run, card) if card else ([], {})
    query = f"{card.title}\n{card.description}" if card else ""
    if found := [f"{one.action} ({one.summary}): {finding_of(one)}" for one in findings(run)]:
        state["findings_hash"] = digest(found)
        if run.conversation.state.get("findings_hash") != state["findings_hash"]:
            parts.append(Part("findings", "Findings", "\n".join(found), fence="what a person found"))
    if run.retry_of and run.retry_of.has_said_its_message:
        # The conversation has the message already, and must not get it twice.
        why = run.retry_of.error_message or run.retry_of.refusal or run.retry_of.cancel_reason
        parts.append(
            Part(
                "task",
                "Task",
                why,
                fence="cause",
                heading="Your last attempt stopped short. Go on with the same task.",
            )
        )
    elif run.trigger in (Trigger.MENTION, Trigger.DELEGATION):
        said = f"{run.origin['asked_by_name']}: {run.message}"
        parts.append(Part("message", "Message", said, fence="message", heading=_ASKS[Trigger(run.trigger)]))
    elif run.trigger in _ASKS:
        parts += [*_earlier_steps(run), Part("task", "Task", _ASKS[Trigger(run.trigger)])]
    return Task(f"{run.message}\n{query}".strip(), parts, run.options.get("instructions", ""), state)


def _card_news(run: Run, card: WorkItem) -> tuple[list[Part], dict[str, Any]]:
    """What this conversation has not been shown yet: the card if it changed, and new comments."""
    seen, text = run.conversation.state, _card_text(card)
    state = {"card_hash": digest(text)}
    parts = (
        []
        if seen.get("card_hash") == state["card_hash"]
        else [Part("work_item", card.key, text, fence="work item")]
    )
    # A comment that mentions this agent reaches it as the message of a run of its own.
    own_runs = run.conversation.runs.filter(comment__isnull=False).exclude(
        started_at=None, finished_at__isnull=False
    )
    comments = card.comments.exclude(pk__in=own_runs.values("comment"))
    if "last_comment" in seen:
        comments = comments.filter(pk__gt=seen["last_comment"]).exclude(
            by_agent=True, author_name=run.seat_name
        )
    if latest := list(comments.order_by("-pk")[:SHOWN_COMMENTS]):
        # Newest first, so that a cut takes the oldest.
        said = "\n\n".join(f"{comment.author_name}: {comment.body}" for comment in latest)
        parts.append(Part("comments", "Comments", said, fence="comments, newest first"))
    return parts, state | {
        "last_comment": str(latest[0].pk) if latest else seen.get("last_comment", str(card.pk))
    }


def _card_text(card: WorkItem) -> str:
    lines = [f"Key: {card.key}", f"Title: {card.title}"]
    lines += [f"{name.capitalize()}: {value}" for name, value in card.particulars().items()]
    lines += [
        f"Attachment, for read_work_item: {name}"
        for name in card.attachments.order_by("pk").values_list("name", flat=True)[:SHOWN_CHILDREN]
    ]
    if card.parent:
        lines.append(f"Parent: {card.parent.key} {card.parent.title}")
    children = card.children.order_by("number").values_list("title", flat=True)[:SHOWN_CHILDREN]
    lines += [f"Existing child: {title}" for title in children]
    lines += [
        f"Document: {title}"
        for title in card.documents.order_by("pk").values_list("title", flat=True)[:SHOWN_CHILDREN]
    ]
    return "\n".join([*lines, "", card.description]).strip()


def _earlier_steps(run: Run) -> list[Part]:
    """What really took effect in each, which after an edit is the reviewer's version."""
    done = [step["run"] for step in run.parent.checkpoints if step["done"]] if run.parent else []
    parts = []
    for step in Run.objects.filter(pk__in=done).order_by("pk"):
        executed = (
            outcomes.changes_of(step, with_retried=True).filter(status=ProposalStatus.EXECUTED).order_by("pk")
        )
        lines = [f"{one.action}: {json.dumps(one.arguments, ensure_ascii=False)}" for one in executed]
        if not outcomes.answer_was_proposed(step):
            lines.append(step.output)
        heading = f"Before you, {step.seat_name} did this:"
        parts.append(Part("step", step.seat_name, "\n".join(lines), fence="earlier step", heading=heading))
    return parts
