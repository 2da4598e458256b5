"""What an entry's proposal asked for at the time: the amount of a refund that was approved, say."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any
from uuid import UUID

from governance.audit.sentences import content_of
from governance.proposals.in_brief import arguments_in_brief, states_arguments
from governance.proposals.models import Proposal
from governance.reviews.models import Review
from teamup.ground.ids import parse_id
from teamup.ground.models import JournalEntry


def arguments_for(entries: Iterable[JournalEntry]) -> dict[UUID, str]:
    """By the entry's id. An entry whose content was erased has none."""
    stated = {}
    older = []
    for entry in entries:
        if entry.content and states_arguments(entry.code):
            if "arguments" in (content := content_of(entry)):
                stated[entry.pk] = str(content["arguments"])
            else:
                older.append(entry)
    return stated | _from_proposals(older)


def _from_proposals(entries: list[JournalEntry]) -> dict[UUID, str]:
    """Entries that version 0.1 wrote hold only a fingerprint, so their arguments are looked up."""
    if not entries:
        return {}
    keys = {entry.pk: parse_id(entry.subject.partition(":")[2]) for entry in entries}
    proposals = {one.pk: one for one in Proposal.objects.filter(pk__in=set(keys.values()))}
    edits = defaultdict(list)
    for review in Review.objects.filter(proposal__in=list(proposals)):
        if review.arguments is not None:
            edits[review.proposal_id].append(review)
    found = {}
    for entry in entries:
        if (key := keys[entry.pk]) and (proposal := proposals.get(key)):
            found[entry.pk] = arguments_in_brief(_arguments_then(entry, proposal, edits[key]))
    return found


def _arguments_then(entry: JournalEntry, proposal: Proposal, edits: list[Review]) -> dict[str, Any]:
    """Empty where it can't be told which they were."""
    by_fingerprint: dict[Any, Any] = {one.fingerprint: one.arguments for one in edits}
    by_fingerprint[proposal.fingerprint] = proposal.arguments
    if (fingerprint := content_of(entry).get("fingerprint")) in by_fingerprint:
        return dict(by_fingerprint[fingerprint])
    if any(edit.pk < entry.pk for edit in edits):
        return {}
    return dict(proposal.arguments if proposal.original_arguments is None else proposal.original_arguments)
