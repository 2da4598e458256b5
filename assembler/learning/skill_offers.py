"""A drafted skill is offered to the admins if its rehearsal bears it out. Accepting retires its lessons."""

from dataclasses import dataclass
from uuid import UUID

from django.db import transaction

from assembler.learning.models import SkillOffer, Trial
from assembler.learning.rehearsals import RehearsalFinished
from governance.inbox.items import close_as_decided, close_item, open_item
from governance.inbox.kinds import Next, Shown
from governance.inbox.models import InboxItem
from governance.proposals.models import Decision, Proposal
from skills.library.changes import save_skill
from teamup.ground.actors import Actor
from teamup.ground.errors import Conflict
from teamup.ground.journal.format import digest
from teamup.ground.models import Role
from teamup.ground.rows import apply, lock
from teamup.ground.web.pages import OrgRequest
from teamup.memory.changes import MemoryGone, update_memory
from teamup.memory.models import Memory

OFFER_KIND = "skill_offer"
MOST_SHARE_WORSE = 0.1


@dataclass(frozen=True)
class Comparison:
    corrected: int
    closer: int
    fine: int
    worse: int

    @property
    def is_better(self) -> bool:
        return 2 * self.closer > self.corrected and self.worse <= MOST_SHARE_WORSE * self.fine

    def __str__(self) -> str:
        closer = f"Closer to what reviewers wanted on {self.closer} of {self.corrected}"
        if not self.fine:
            return f"{closer}. There was no untouched work to try it on."
        return f"{closer}; worse on {self.worse or 'none'} of {self.fine} that were fine."


def comparison_of(trials: list[Trial]) -> Comparison:
    fine = [one for one in trials if one.proposal.decision == Decision.APPROVED]
    corrected = [one for one in trials if one not in fine]
    return Comparison(
        len(corrected), sum(one.is_closer for one in corrected), len(fine), sum(one.is_worse for one in fine)
    )


def offer_if_better(event: RehearsalFinished) -> None:
    rehearsed = SkillOffer.objects.filter(rehearsal=event.rehearsal_id, status=SkillOffer.Status.REHEARSING)
    offer = lock(rehearsed).first()
    if offer is None:
        return
    comparison = comparison_of(
        list(Trial.objects.filter(rehearsal=event.rehearsal_id).select_related("proposal"))
    )
    if not comparison.is_better:
        _drop(offer, f"Its rehearsal was not good enough. {comparison}")
        return
    apply(offer, {"status": SkillOffer.Status.OFFERED, "reason": str(comparison)})
    open_item(
        OFFER_KIND, offer.pk, title=f"Offer: a new version of the skill {offer.skill}", summary=offer.reason
    )


def drop_with_its_lesson(event: MemoryGone) -> None:
    """A draft may quote a lesson that is erased, or follow one that the team has taken back."""
    absorbing = SkillOffer.objects.filter(status__in=SkillOffer.OPEN, changes__icontains=str(event.memory.pk))
    for offer in lock(absorbing):
        _drop(offer, "A lesson that it rested on was removed.")
        close_item(OFFER_KIND, offer.pk, outcome="withdrawn")


@transaction.atomic
def accept_skill_offer(*, actor: Actor, offer_id: UUID) -> None:
    actor.require(Role.ADMIN)
    offer = lock(SkillOffer.objects.filter(pk=offer_id)).first()
    close_as_decided(OFFER_KIND, offer_id, outcome="published", actor=actor)
    if offer is None:
        raise Conflict("Its skill was deleted.")
    head = offer.base.source.rstrip().removesuffix(offer.base.body.strip())
    # The base version refuses this if anyone has saved the skill since.
    save_skill(actor=actor, skill=offer.skill, source=f"{head}{offer.body}\n", base_version=offer.base.number)
    apply(offer, {"status": SkillOffer.Status.ACCEPTED})
    for lesson in _only_for_this_skill(offer):
        update_memory(actor=actor, memory=lesson, is_retired=True)


@transaction.atomic
def decline_skill_offer(*, actor: Actor, offer_id: UUID) -> None:
    actor.require(Role.ADMIN)
    offer = lock(SkillOffer.objects.filter(pk=offer_id)).first()
    close_as_decided(OFFER_KIND, offer_id, outcome="declined", actor=actor)
    if offer:
        _drop(offer, f"{actor.name} declined it.")


def offer_detail(request: OrgRequest, item: InboxItem) -> Shown:
    if request.method == "POST":
        decide = accept_skill_offer if "confirm" in request.POST else decline_skill_offer
        decide(actor=request.actor, offer_id=item.subject_id)
        return Next()
    offer = (
        SkillOffer.objects.filter(pk=item.subject_id).exclude(body="").select_related("skill", "base").first()
    )
    if offer is None:
        return {}
    proposals = Proposal.objects.select_related("work_item__team")
    return {
        "offer": offer,
        "changes": [(one["summary"], proposals.filter(pk__in=one["proposals"])) for one in offer.changes],
        "retired": _only_for_this_skill(offer),
        "is_behind": offer.skill.last_saved != offer.base,
    }


def _only_for_this_skill(offer: SkillOffer) -> list[Memory]:
    """A lesson that other seats get too is still needed by them. One that was reworded says more than the draft."""
    drafted_from = {wording for change in offer.changes for wording in change["wordings"]}
    absorbed = Memory.objects.filter(pk__in=offer.lesson_ids, is_retired=False).order_by("pk")
    return [
        lesson
        for lesson in absorbed
        if not lesson.audience.is_everyone and digest(lesson.text) in drafted_from
    ]


def _drop(offer: SkillOffer, reason: str) -> None:
    if offer.rehearsal and offer.status == SkillOffer.Status.REHEARSING:
        offer.rehearsal.trials.filter(is_done=False).delete()
    apply(offer, {"status": SkillOffer.Status.DROPPED, "reason": reason, "body": "", "changes": []})
