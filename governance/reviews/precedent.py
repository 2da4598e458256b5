"""The past decisions that are nearest to a proposal."""

from typing import Any

from rapidfuzz import fuzz, utils

from governance.proposals.models import Proposal

COMPARED = 200
SHOWN = 3


def precedent(proposal: Proposal) -> list[dict[str, Any]]:
    decided = (
        Proposal.objects.filter(team=proposal.team_id, action=proposal.action)
        .exclude(decision="")
        .exclude(pk=proposal.pk)
    )
    gists = dict(decided.order_by("-decided_at").values_list("pk", "gist")[:COMPARED])
    nearest = sorted(
        gists,
        key=lambda key: -fuzz.token_set_ratio(proposal.gist, gists[key], processor=utils.default_process),
    )[:SHOWN]
    if not nearest:
        return []
    rows = {
        row["pk"]: row
        for row in Proposal.objects.filter(pk__in=nearest).values(
            "pk", "gist", "decision", "decided_by", "decided_at", "note"
        )
    }
    return [dict(rows[key]) for key in nearest]
