"""Which runs that stopped short still have work to do. Trying any other again would do its work twice."""

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from assembler.runs.models import Run, Status, Trigger
from teamup.board.models import Stage


def still_undone(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Those whose work nobody has finished, taken over or asked for again."""
    later = Run.objects.filter(conversation=OuterRef("conversation"), pk__gt=OuterRef("pk"))
    is_card_finished = Q(work_item__column__stage=Stage.DONE)
    # Whoever moves a card from where the run left it has taken it over, unless they ask for it to be done.
    is_card_left_alone = (
        Q(work_item__column=F("card_column_id"))
        | Q(card_column_id=None)
        | Q(work_item__column__stage=Stage.TODO)
    )

    assignment = (
        Q(trigger=Trigger.ASSIGNMENT, work_item__seat=F("seat"))
        & is_card_left_alone
        & ~is_card_finished
        & ~Exists(later.filter(trigger=Trigger.ASSIGNMENT))
    )
    # The agent saw the first message when it answered a later one.
    chat = Q(trigger=Trigger.CHAT) & ~Exists(later)
    # Each mention is its own question, unless the person asked again once they saw it fail.
    asked_again = later.filter(
        trigger=Trigger.MENTION, retry_of=None, created_at__gt=OuterRef("finished_at")
    ).exclude(status__in=(Status.FAILED, Status.CANCELLED))
    mention = (
        Q(trigger=Trigger.MENTION, work_item__isnull=False)
        & ~Q(is_card_finished & Q(work_item__updated_at__gt=F("finished_at")))
        & ~Exists(asked_again)
    )
    retries = Run.objects.filter(retry_of=OuterRef("pk"))
    return runs.filter(assignment | chat | mention, ~Exists(retries))


def is_worth_retrying(run: Run) -> bool:
    return run.can_be_retried and still_undone(Run.objects.filter(pk=run.pk)).exists()
