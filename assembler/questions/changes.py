"""The answer to an agent's question, which resumes its run."""

from django.db.models import QuerySet

from assembler.runs.engine.step import lock_run
from assembler.runs.engine.waking import wake
from assembler.runs.models import QUESTION_KIND, Question
from governance.inbox.items import close_item
from teamup.ground.actors import Actor
from teamup.ground.errors import Conflict, Invalid
from teamup.ground.journal.writer import record
from teamup.ground.rows import locked, transition, validate
from teamup.teams.access import of_visible_teams, require_works_on


def visible_questions(actor: Actor) -> QuerySet[Question]:
    return of_visible_teams(actor, Question.objects.all())


def answer_question(*, actor: Actor, question: Question, answer: str) -> Question:
    """Anyone who works on the team may answer. An answer approves nothing."""
    require_works_on(actor, question.team_id)
    if not answer.strip():
        raise Invalid.field("answer", "Write an answer.")
    validate(Question(answer=answer), ["answer"])
    with lock_run(question.run) as step:
        question = locked(question)
        if question.status != Question.Status.OPEN:
            why = (
                f"{question.answered_by} has already answered this."
                if question.answered_by
                else "Its run has ended."
            )
            raise Conflict(why, code="already_decided")
        transition(question, Question.Status.ANSWERED, answer=answer, answered_by=actor.name)
        record(actor, "question.answered", question, chain=step.run.source, answer=answer)
        close_item(QUESTION_KIND, question.pk, outcome="answered", by=actor.name)
        wake(step)
    return question
