"""A question, and a card that agents keep handing on, as inbox items."""

from django import forms
from django.contrib import messages

from assembler.runs.changes import dismiss_hop_limit, retry_run
from assembler.runs.models import HOP_LIMIT_KIND, MAX_ANSWER_LENGTH, QUESTION_KIND, Question, Run
from assembler.runs.questions import answer_question
from governance.inbox.kinds import Next, Shown, inbox_kind
from governance.inbox.models import InboxItem
from teamup.ground.web.forms import TextArea, posted, refusals_shown_on
from teamup.ground.web.pages import OrgRequest


class AnswerForm(forms.Form):
    answer = TextArea(rows=2, max_length=MAX_ANSWER_LENGTH, placeholder="Your answer")
    answer.widget.attrs["data-key"] = "n"


@inbox_kind(QUESTION_KIND)
def question_detail(request: OrgRequest, item: InboxItem) -> Shown:
    question, form = (
        Question.objects.select_related("run").filter(pk=item.subject_id).first(),
        AnswerForm(posted(request)),
    )
    if question and form.is_valid():
        with refusals_shown_on(form):
            answer_question(actor=request.actor, question=question, **form.cleaned_data)
            messages.success(request, f"Answered. {question.run.seat_name} goes on.")
            return Next()
    return {"question": question, "form": form}


@inbox_kind(HOP_LIMIT_KIND)
def hop_limit_detail(request: OrgRequest, item: InboxItem) -> Shown:
    run = Run.objects.get(pk=item.subject_id)
    if request.method == "POST":
        (retry_run if "go_on" in request.POST else dismiss_hop_limit)(actor=request.actor, run=run)
        return Next()
    chain = Run.objects.filter(
        team=run.team_id, first_cause_id=run.first_cause_id, work_item=run.work_item_id
    )
    return {"run": run, "chain": chain.select_related("work_item__team").order_by("pk")[:20]}
