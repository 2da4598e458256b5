"""The `ask_person` action. Its run waits for the answer."""

from typing import Any

from assembler.runs.engine.callers import run_of
from assembler.runs.models import QUESTION_KIND, Question
from governance.actions.registry import Call, Risk, action, takes, text
from governance.inbox.items import open_item
from teamup.ground.ids import parse_id


@action(
    risk=Risk.READ,
    verb="ask a person",
    description="Ask a person a question, and wait for the answer. Use it only when you can't go on without.",
    schema=takes("question", question=text("One question that makes sense alone.", 5000)),
    is_awaited=True,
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
        also_for=parse_id(root.origin.asked_by.removeprefix("person:")),
    )
    return {"question": str(question.pk)}
