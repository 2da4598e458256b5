"""Looked-up records are customers' data, so they go when transcripts do."""

from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from governance.inbox.models import InboxItem
from governance.lookups.models import Lookup
from governance.proposals.models import Proposal, Status
from teamup.ground.rows import in_batches


def forget_evidence_before(cutoff: datetime) -> None:
    """With the findings and the agents' words that may quote it. A person still needs that of an unknown outcome."""
    old = Proposal.objects.filter(settled_at__lt=cutoff).exclude(status=Status.UNCONFIRMED)
    unerased = old.alias(text=Cast("evidence", TextField())).exclude(text="{}")
    for batch in in_batches(unerased.only("pk"), 200):
        keys = [one.pk for one in batch]
        with transaction.atomic():
            Proposal.objects.filter(pk__in=keys).update(evidence={}, because="")
            Proposal.objects.filter(pk__in=keys, status=Status.SENT_BACK, decided_by="").update(note="")
            quoting = InboxItem.objects.filter(subject_id__in=keys, quotes_lookups=True)
            quoting.update(headline="", quotes_lookups=False)
    forget_samples(Lookup.objects.filter(sampled_at__lt=cutoff))


def forget_samples(lookups: QuerySet[Lookup]) -> None:
    lookups.update(sample=None, sampled_at=None, sampled_on=None)
