"""What speaks against trying a failed outside action again: its work may have been done another way."""

from dataclasses import dataclass

from governance.proposals.models import Proposal
from governance.proposals.repeats import later_effect
from teamup.board.models import Stage, WorkItem


@dataclass(frozen=True)
class SecondThoughts:
    finished_card: WorkItem | None
    later_effect: Proposal | None

    def __bool__(self) -> bool:
        return bool(self.finished_card or self.later_effect)

    @property
    def key(self) -> str:
        """The page's button carries this, to show which of them its person has seen. Empty for none."""
        return " ".join(str(row.pk) for row in (self.finished_card, self.later_effect) if row)


def second_thoughts_about(failed: Proposal) -> SecondThoughts:
    if failed.work_item_id is None:
        return SecondThoughts(finished_card=None, later_effect=None)
    finished = WorkItem.objects.filter(pk=failed.work_item_id, column__stage=Stage.DONE)
    return SecondThoughts(finished_card=finished.first(), later_effect=later_effect(failed))
