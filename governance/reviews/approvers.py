"""Whose approval a held proposal still needs."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q

from governance.gate.verdicts import Verdict
from governance.proposals.admission import counted_approvals, objection
from governance.proposals.judging import present_verdict
from governance.proposals.models import Proposal
from teamup.ground.actors import Actor
from teamup.ground.models import Role
from teamup.members.models import Membership
from teamup.teams.models import TeamMember

MAX_NAMED = 5
_WAY_ON = "An admin can add a reviewer to the team, or change whom the rule names."


@dataclass(frozen=True)
class ApprovalsNeeded:
    given: int
    total: int
    # Those whose approval would count, and who have not given it.
    candidates: list[Membership]

    @property
    def missing(self) -> int:
        return max(self.total - self.given, 1)

    @property
    def is_out_of_reach(self) -> bool:
        return len(self.candidates) < self.missing

    @property
    def sentence(self) -> str:
        count = f"{self.missing}{' more' if self.given else ''} approval{'s' if self.missing > 1 else ''}"
        if not self.candidates:
            return f"It needs {count}, and nobody is left who may give one. {_WAY_ON}"
        names = [str(member.user) for member in self.candidates]
        if self.is_out_of_reach:
            return f"It needs {count}, and only {', '.join(names)} may give one. {_WAY_ON}"
        if len(names) > MAX_NAMED:
            names = [*names[:MAX_NAMED], f"{len(names) - MAX_NAMED} more"]
        last_joint = "and" if len(self.candidates) == self.missing else "or"
        listed = f"{', '.join(names[:-1])} {last_joint} {names[-1]}" if len(names) > 1 else names[0]
        return f"It needs {count}, from {listed}."


def approval_by(member: Membership) -> dict[str, Any]:
    """An entry of `Proposal.approvals`."""
    person = Actor.person(member.user, member.role)
    return {"member": str(member.pk), "user": person.label, "name": person.name}


def approvals_needed(proposal: Proposal, verdict: Verdict | None = None) -> ApprovalsNeeded | None:
    """None if any one reviewer's approval will do."""
    verdict = verdict or present_verdict(proposal)
    # Loosening the gate releases nothing that is already held.
    total = max(proposal.approvals_needed, verdict.approvals)
    if total == 1 and not any(rule.approvers or rule.bars_asker for rule in verdict.demands):
        return None
    have_approved = {approval["member"] for approval in proposal.approvals}
    candidates = [
        member
        for member in _reviewers_of(proposal)
        if str(member.pk) not in have_approved and not objection(proposal, verdict, approval_by(member))
    ]
    return ApprovalsNeeded(len(counted_approvals(proposal, verdict)), total, candidates)


def _reviewers_of(proposal: Proposal) -> list[Membership]:
    named = TeamMember.objects.filter(team=proposal.team_id, is_reviewer=True).values("member")
    may_review = Q(role=Role.REVIEWER, pk__in=named) | Q(role__in=(Role.ADMIN, Role.OWNER))
    members = Membership.objects.filter(may_review, user__is_active=True).select_related("user")
    return sorted(members, key=lambda member: (member.role != Role.REVIEWER, str(member.user)))
