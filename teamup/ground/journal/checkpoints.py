"""Signed statements of the chains' heads. Kept elsewhere, they expose a cut tail or a deleted chain."""

import json
import logging

import httpx
from django.conf import settings
from django.db import transaction
from django.db.models import F, Max, QuerySet

from teamup.ground.actors import Actor
from teamup.ground.jobs.queue import enqueue
from teamup.ground.jobs.runner import Later, Lease
from teamup.ground.journal import writer
from teamup.ground.models import JournalChain, Organization, Role
from teamup.ground.models.journal import Checkpoint
from teamup.ground.outbound.addresses import endpoint_of
from teamup.ground.outbound.transport import ReplyTooLarge, guarded_client
from teamup.ground.tenancy import tenant_scope

logger = logging.getLogger(__name__)
MAX_CHAINS = 2000
RESEND_SECONDS = 600


def make_checkpoints(*, actor: Actor) -> None:
    """None is made while nothing has changed."""
    actor.require(Role.ADMIN)
    while _make_one():
        pass


@transaction.atomic
def _make_one() -> bool:
    chains = list(_grown().order_by("pk")[:MAX_CHAINS])
    if not chains:
        return False
    number = (Checkpoint.objects.aggregate(last=Max("number"))["last"] or 0) + 1
    heads = {chain.name: [chain.length, chain.head] for chain in chains}
    line = json.dumps(writer.signed_statement("checkpoint", number=number, heads=heads))
    checkpoint, is_new = Checkpoint.objects.get_or_create(number=number, defaults={"line": line})
    if is_new:
        # A chain that is being written is left for the next one, so that nothing waits on this.
        free = set(
            JournalChain.objects.select_for_update(no_key=True, skip_locked=True)
            .filter(name__in=heads)
            .values_list("pk", flat=True)
        )
        for chain in chains:
            chain.checkpointed_length = chain.length
        JournalChain.objects.bulk_update(
            [chain for chain in chains if chain.pk in free], ["checkpointed_length"], 500
        )
        if settings.TEAMUP_CHECKPOINT_URL:
            enqueue("journal.send_checkpoint", checkpoint_id=str(checkpoint.pk))
    return len(chains) == MAX_CHAINS


def _grown() -> QuerySet[JournalChain]:
    return JournalChain.objects.filter(length__gt=F("checkpointed_length"))


def checkpoint_every_organization() -> None:
    for organization in Organization.objects.filter(pk__in=_grown().values("organization")):
        with tenant_scope(organization):
            make_checkpoints(actor=Actor.system())


def send_checkpoint(lease: Lease, *, checkpoint_id: str) -> None:
    line, url = Checkpoint.objects.get(pk=checkpoint_id).line, settings.TEAMUP_CHECKPOINT_URL
    if not url:
        return
    try:
        with guarded_client(seconds=20, max_bytes=100_000, also_allow=[endpoint_of(url)]) as client:
            client.post(
                url, content=f"{line}\n", headers={"Content-Type": "application/jsonl"}
            ).raise_for_status()
    except (httpx.HTTPError, ReplyTooLarge) as error:
        logger.warning(
            "A checkpoint did not reach TEAMUP_CHECKPOINT_URL (%s). It will be sent again.",
            type(error).__name__,
        )
        raise Later(RESEND_SECONDS) from None
