"""The `ask_person` action, and the answer that resumes its run."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from assembler.runs import lifecycle
from assembler.runs.delegation import run_of
from assembler.runs.models import QUESTION_KIND, Question
from governance.actions.registry import Call, Risk, action, takes, text
from governance.inbox.items import close_item, open_item
from teamup.ground.actors import Actor
from teamup.ground.errors import Conflict, Invalid
from teamup.ground.ids import parse_id
from teamup.ground.journal.writer import record
from teamup.ground.rows import locked, transition, validate
from teamup.teams.access import of_visible_teams, require_works_on


def visible_questions(actor: Actor) -> QuerySet[Question]:
    return of_visible_teams(actor, Question.objects.all())


@action(
    risk=Risk.READ,
    verb="ask a person",
    description="Ask a person a question, and wait for the answer. Use it only when you can't go on without.",
    schema=takes("question", question=text("One question that makes sense alone.", 5000)),
    has_sequel=True,
    needs_run=True,
)
def ask_person(call: Call) -> dict[str, Any]:
    run = run_of(call)
    question = Question.objects.create(team=run.team, run=run, question=call.arguments["question"])
    *_, root = run.lineage()
    open_item(
        QUESTION_KIND,
        question.pk,
        title=f"{run.seat_name} has a question",
        summary=question.question,
        team=run.team,
        work_item=run.work_item,
        also_for=parse_id(root.origin["asked_by"].removeprefix("person:")),
    )
    return {"question": str(question.pk)}


@transaction.atomic
def answer_question(*, actor: Actor, question: Question, answer: str) -> Question:
    """Anyone who works on the team may answer. An answer approves nothing."""
    require_works_on(actor, question.team_id)
    if not answer.strip():
        raise Invalid.field("answer", "Write an answer.")
    validate(Question(answer=answer), ["answer"])
    run = lifecycle.hold(question.run)
    question = locked(question)
    if question.status != Question.Status.OPEN:
        why = (
            f"{question.answered_by} has already answered this."
            if question.answered_by
            else "Its run has ended."
        )
        raise Conflict(why, code="already_decided")
    transition(question, Question.Status.ANSWERED, answer=answer, answered_by=actor.name)
    record(actor, "question.answered", question, chain=run.source, answer=answer)
    close_item(QUESTION_KIND, question.pk, outcome="answered", by=actor.name)
    lifecycle.wake(run)
    return question
