"""The three guided steps. Where someone stands is read from what has really happened."""

from dataclasses import dataclass

from assembler.runs.models import Run
from assembler.sample.models import SampleCompany
from governance.inbox.models import InboxItem
from governance.reviews.models import Review
from teamup.board.models import Stage, WorkItem
from teamup.memory.recall import recall
from teamup.teams.models import Seat


@dataclass(frozen=True)
class Step:
    number: int
    item: InboxItem | None = None
    card: WorkItem | None = None
    seat: Seat | None = None
    run: Run | None = None


def current_step(sample: SampleCompany) -> Step:
    if sample.saw_lesson_used:
        return Step(4)
    corrections = Review.objects.filter(created_at__gt=sample.ready_at, lesson__is_retired=False)
    latest = corrections.select_related("proposal__seat").order_by("-pk").first()
    if latest is None:
        return Step(1, item=InboxItem.objects.filter(status=InboxItem.Status.OPEN).order_by("pk").first())
    lesson, team_id = str(latest.lesson_id), latest.proposal.team_id
    for run in Run.objects.filter(team=team_id, created_at__gt=latest.created_at).order_by("pk")[:20]:
        if run.started_at is None or lesson in run.origin.memories:
            return Step(3, run=run)
    unassigned = WorkItem.objects.filter(team=team_id, seat=None, parent=None, column__stage=Stage.TODO)
    scored = [
        (memory.score, card.number, card)
        for card in unassigned.select_related("team")[:10]
        for memory in recall(team_id, f"{card.title}\n{card.description}", limit=3, semantic=False)
        if memory.pk == latest.lesson_id
    ]
    return Step(2, card=max(scored)[2] if scored else None, seat=latest.proposal.seat)
