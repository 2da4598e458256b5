"""Plays the support desk's past weeks, a day at a time, while the sample is already open."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.db.models import QuerySet
from django.utils import timezone

from assembler.agents.models import Agent
from assembler.runs.models import Run
from assembler.runs.models import Status as RunStatus
from assembler.sample.dating import date_cards, date_offer
from assembler.sample.desk import ask_for_refund
from assembler.sample.models import SampleCompany
from assembler.sample.refund_story import DAYS, TODAY, Day, Request
from assembler.sample.reviewer import sample_reviewer
from assembler.sample.server import PROVIDER
from governance.gate.models import ReviewPolicy
from governance.gate.rules import set_policy
from governance.inbox.models import InboxItem
from governance.insights.drafts import accept_draft
from governance.offers.offering import suggest_rules
from governance.proposals.models import SAMPLE_KIND, Proposal, Status
from governance.reviews.decisions import approve, judge_sample, reject
from teamup.board.models import WorkItem
from teamup.ground.jobs.runner import Later, Lease
from teamup.ground.rows import apply
from teamup.teams.models import Seat

FILL_HISTORY = "sample.fill_history"
# After this long, something such as a stop is in the way, and is asked about less often.
USUAL_LONGEST = timedelta(minutes=5)


def fill_history(lease: Lease) -> None:
    """One step at a time, each once the desk has done what the last one gave it."""
    sample = SampleCompany.objects.select_related("refund_seat__team").get()
    seat = sample.refund_seat
    assert sample.history_steps_done is not None
    assert sample.ready_at is not None
    # A real model would be paid for all these cards.
    if seat is None or not Agent.objects.filter(seat=seat, model_connection__provider=PROVIDER).exists():
        with lease.transaction():
            _restore_undo()
            apply(sample, {"history_steps_done": len(STEPS)})
        return
    if not _is_busy(seat):
        with lease.transaction():
            if sample.history_steps_done < len(STEPS):
                STEPS[sample.history_steps_done](seat)
                apply(sample, {"history_steps_done": sample.history_steps_done + 1})
        if sample.history_steps_done == len(STEPS):
            return
    raise Later(0.1 if timezone.now() - sample.ready_at < USUAL_LONGEST else 2)


def is_filling(sample: SampleCompany) -> bool:
    return sample.history_steps_done is not None and sample.history_steps_done < len(STEPS)


def _is_busy(seat: Seat) -> bool:
    under_way = (Status.CHECKING, Status.APPROVED, Status.EXECUTING)
    return (
        Proposal.objects.filter(seat=seat, status__in=under_way).exists()
        or Run.objects.filter(seat=seat, status__in=(RunStatus.QUEUED, RunStatus.RUNNING)).exists()
    )


def _cards_of(day: Day, seat: Seat) -> QuerySet[WorkItem]:
    return WorkItem.objects.filter(team=seat.team, description__in=[one.message for one in day.requests])


def _skip_undo(seat: Seat) -> None:
    """Each day would wait for it."""
    set_policy(actor=sample_reviewer(), undo_seconds=0)


def _restore_undo() -> None:
    set_policy(actor=sample_reviewer(), undo_seconds=ReviewPolicy().undo_seconds)


def _take_requests(requests: tuple[Request, ...], seat: Seat) -> None:
    reviewer = sample_reviewer()
    for request in requests:
        ask_for_refund(reviewer, seat, request)


def _review(day: Day, seat: Seat) -> None:
    reviewer = sample_reviewer()
    objections = {one.charge_id: one.objection for one in day.requests}
    proposals = Proposal.objects.filter(work_item__in=_cards_of(day, seat))
    for proposal in proposals.filter(status=Status.HELD):
        if objection := objections.get(proposal.arguments.get("charge_id")):
            reject(actor=reviewer, proposal=proposal, note=objection)
        else:
            approve(actor=reviewer, proposal=proposal, fingerprint=proposal.fingerprint)
    spot_checks = InboxItem.objects.filter(kind=SAMPLE_KIND, status=InboxItem.Status.OPEN)
    for proposal in proposals.filter(pk__in=spot_checks.values("subject_id")):
        judge_sample(actor=reviewer, proposal=proposal, is_fine=True)


def _end_day(day: Day, seat: Seat) -> None:
    date_cards(list(_cards_of(day, seat).values_list("pk", flat=True)), day.days_ago)
    if day.accepts_offer:
        admin = sample_reviewer()
        for offered in suggest_rules(actor=admin).filter(seat=seat):
            accept_draft(actor=admin, rule_id=offered.pk)
            date_offer(offered.pk, day.days_ago)


def _end_history(seat: Seat) -> None:
    _restore_undo()
    suggest_rules(actor=sample_reviewer())


def _steps_of(day: Day) -> list[Callable[[Seat], None]]:
    return [partial(_take_requests, day.requests), partial(_review, day), partial(_end_day, day)]


STEPS: list[Callable[[Seat], None]] = [
    _skip_undo,
    *(step for day in DAYS for step in _steps_of(day)),
    partial(_take_requests, TODAY),
    _end_history,
]
