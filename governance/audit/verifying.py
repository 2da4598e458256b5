from collections.abc import Iterator
from typing import Any

from django.db import transaction
from django.db.models import QuerySet, Sum
from django.utils import timezone

from governance.audit.models import Verification
from teamup.ground.actors import Actor
from teamup.ground.jobs.queue import enqueue
from teamup.ground.jobs.runner import Lease
from teamup.ground.journal import exports, writer
from teamup.ground.journal.checkpoints import make_checkpoints
from teamup.ground.journal.verify import Unverified, verify
from teamup.ground.models import JournalChain

VERIFY = "audit.verify"


def visible_verifications(actor: Actor) -> QuerySet[Verification]:
    actor.require_journal_access()
    return Verification.objects.all()


@transaction.atomic
def start_verifying(*, actor: Actor) -> Verification:
    if under_way := visible_verifications(actor).filter(finished_at=None).first():
        return under_way
    total = JournalChain.objects.aggregate(total=Sum("length"))["total"] or 0
    verification = Verification.objects.create(asked_by=actor.name, total=total)
    enqueue(VERIFY, verification_id=str(verification.pk))
    return verification


def give_up(*, verification_id: str) -> None:
    problem = "The check could not be finished. The operator's log has the cause."
    Verification.objects.filter(pk=verification_id).update(problem=problem, finished_at=timezone.now())


def verify_journal(lease: Lease, *, verification_id: str) -> None:
    row = Verification.objects.filter(pk=verification_id)
    # The chains' own rows show a tail that was cut since the last checkpoint.
    with lease.transaction():
        make_checkpoints(actor=Actor.system())

    def lines() -> Iterator[str]:
        checked = 0
        for batch in exports.export_batches():
            yield from batch.splitlines()
            checked += batch.count("\n")
            with lease.transaction():
                row.update(checked=checked)

    checkpoints = [line for batch in exports.checkpoint_batches() for line in batch.splitlines()]
    try:
        news: dict[str, Any] = {"checked": verify(lines(), writer.public_keys(), checkpoints)}
    except Unverified as fault:
        news = {"problem": fault.message}
    except ValueError:
        news = {"problem": "An entry's content is not JSON any more, so it was changed."}
    with lease.transaction():
        row.update(finished_at=timezone.now(), **news)
