"""The past decisions that are nearest to a proposal."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from rapidfuzz import fuzz, utils

from governance.proposals.models import Proposal
from teamup.ground.db.prepared import prepared

COMPARED = 200
SHOWN = 3
_FIELDS = ("pk", "gist", "decision", "decided_by", "decided_at", "note")


@prepared
def _latest_gists(team_id: UUID, action: str, but_id: UUID) -> QuerySet[Proposal, tuple[UUID, str]]:
    decided = Proposal.objects.filter(team=team_id, action=action).exclude(decision="").exclude(pk=but_id)
    return decided.order_by("-decided_at").values_list("pk", "gist")[:COMPARED]


@prepared
def _decisions(proposal_ids: list[UUID]) -> QuerySet[Proposal, Any]:
    return Proposal.objects.filter(pk__in=proposal_ids).values_list(*_FIELDS)


def precedent(proposal: Proposal) -> list[dict[str, Any]]:
    gists = dict(_latest_gists.all(proposal.team_id, proposal.action, proposal.pk))
    nearest = sorted(
        gists,
        key=lambda key: -fuzz.token_set_ratio(proposal.gist, gists[key], processor=utils.default_process),
    )[:SHOWN]
    if not nearest:
        return []
    rows = {row[0]: row for row in _decisions.all(nearest)}
    return [dict(zip(_FIELDS, rows[key], strict=True)) for key in nearest]
