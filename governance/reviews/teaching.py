"""Which reviews teach a lesson, and what a review keeps of it."""

from dataclasses import dataclass

from governance.lessons.learning import Correction, learn_from, unlearn
from governance.proposals.models import CORRECTED
from governance.reviews.models import AS_WORDED, LessonScope, Review
from teamup.ground.actors import Actor
from teamup.ground.events import emit
from teamup.ground.rows import apply


@dataclass(frozen=True)
class LessonDrafted:
    """Its text is only the plain difference, which a model can word better."""

    review: Review


def teach(actor: Actor, review: Review, scope: str = "") -> None:
    is_wanted = scope != LessonScope.NONE if scope else review.decision in CORRECTED
    correction = Correction(review.proposal, review.decision, review.note)
    learned = learn_from(actor, correction, "" if scope == AS_WORDED else scope) if is_wanted else None
    if learned is None:
        return
    taught = None if learned.is_repeat else learned.lesson.pk
    apply(review, {"lesson": learned.lesson, "is_repeat": learned.is_repeat, "taught": taught})
    if taught and not correction.advice:
        emit(LessonDrafted(review))


def take_back_lesson(actor: Actor, review: Review) -> None:
    if lesson := review.lesson:
        apply(review, {"lesson": None})
        unlearn(actor, lesson, review.proposal, other_reviews=lesson.reviews.count())
