"""A long history of decisions, made quickly by copying one real proposal. Its lookups go by `order_id`."""

import copy
from datetime import timedelta

from django.utils import timezone

from governance.proposals.models import Proposal
from teamup.ground.ids import new_id


def decided(arguments, lookups=None, *, decision="approved", note="", **card):
    return {
        "arguments": arguments,
        "lookups": lookups or {},
        "decision": decision,
        "note": note,
        "card": card,
    }


def copy_into_history(proposal_id, cases):
    """In the organization's scope. They are spread over the last week, and the original no longer counts."""
    original = Proposal.objects.get(pk=proposal_id)
    Proposal.objects.filter(pk=proposal_id).update(decision="")
    step = timedelta(days=6) / len(cases)
    start = timezone.now() - timedelta(days=7)
    copies = [copy_of(original, case, start + place * step) for place, case in enumerate(cases)]
    moments = [one.decided_at for one in copies]
    Proposal.objects.bulk_create(copies, batch_size=200)
    for one, moment in zip(copies, moments, strict=True):
        one.created_at = moment
    Proposal.objects.bulk_update(copies, ["created_at"], batch_size=200)


def copy_of(original, case, moment):
    one = copy.copy(original)
    one.pk = new_id()
    one.arguments = case["arguments"]
    one.decision = case["decision"]
    one.note = case["note"]
    one.status = "executed" if case["decision"] == "approved" else "rejected"
    one.decided_at = one.settled_at = moment
    requests = {
        name: request | {"arguments": dict.fromkeys(request["arguments"], one.arguments["order_id"])}
        for name, request in original.evidence.requests.items()
    }
    card = original.evidence.card | case["card"]
    one.evidence = original.evidence.replace(lookups=case["lookups"], requests=requests, card=card)
    return one
