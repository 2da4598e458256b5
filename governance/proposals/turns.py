"""The calls of one turn are steps in order. A later one may rest on an earlier, as a mail does on its refund.

An upset is an earlier step that did not go as it was proposed: it was refused, it failed, or it was edited.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from governance.actions.registry import Risk
from governance.proposals.models import Awaited, Proposal, Status


@dataclass(frozen=True)
class Upset:
    # Counted from 1.
    number: int
    step: Proposal
    is_edit: bool

    @property
    def key(self) -> str:
        """An approval keeps these, to show what its reviewer knew."""
        return f"{self.step.pk}:{self.step.call_hash if self.is_edit else 'no_effect'}"

    @property
    def words(self) -> str:
        what = "was edited" if self.is_edit else "did not take effect"
        return f"An earlier step of this turn, to {self.step.verb}, {what}"


def steps_before(proposal: Proposal, turn: Sequence[Proposal]) -> list[Proposal]:
    return list(takewhile(lambda step: step.pk != proposal.pk, turn))


def upsets_before(proposal: Proposal, turn: Sequence[Proposal]) -> list[Upset]:
    upsets = []
    for number, step in enumerate(steps_before(proposal, turn), start=1):
        if _did_not_take_effect(step):
            upsets.append(Upset(number, step, is_edit=False))
        elif step.was_edited and proposal.risk != Risk.READ:
            upsets.append(Upset(number, step, is_edit=True))
    return upsets


def _did_not_take_effect(step: Proposal) -> bool:
    """A read that fails is no reason to hold back what follows it."""
    if not step.is_settled or (step.risk == Risk.READ and step.status == Status.FAILED):
        return False
    return step.status != Status.EXECUTED or step.sequel == Awaited.FAILED
