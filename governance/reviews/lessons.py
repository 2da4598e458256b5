"""A correction becomes a lesson in the team's memory."""

from difflib import SequenceMatcher

from governance.proposals.models import Proposal
from governance.proposals.tags import edits
from governance.reviews.models import Review
from teamup.ground.actors import Actor
from teamup.ground.rows import apply
from teamup.ground.text import one_line, shorten
from teamup.memory.changes import add_memory
from teamup.memory.models import Memory

MAX_DIFFERENCE_LENGTH = 1200
MAX_CONTEXT_LENGTH = 1500
_MAX_LINES_COMPARED = 1000


def learn_from(actor: Actor, review: Review) -> None:
    """The reviewer's note is the lesson. An edit without one is described by what it changed."""
    proposal, note = review.proposal, review.note.strip()
    card = proposal.work_item
    about = f"A proposal to {proposal.verb}" + (f" for “{one_line(card.title, 120)}”" if card else "")
    if review.decision == Review.Decision.EDITED:
        example = f"{about} was edited. {plain_difference(proposal)}"
    elif review.decision == Review.Decision.REJECTED and note:
        example = f"{about} was rejected."
    else:
        return
    lesson = add_memory(
        actor=actor,
        team=proposal.team,
        kind=Memory.Kind.LESSON,
        text=note or example,
        example=example if note else "",
        context=shorten(f"{card.title}\n{card.description}" if card else proposal.gist, MAX_CONTEXT_LENGTH),
    )
    apply(review, {"lesson": lesson})


def plain_difference(proposal: Proposal) -> str:
    sentences = []
    for name, before, after in edits(proposal):
        old, new = _lines(before), _lines(after)
        steps = []
        for tag, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            removed, added = _around_change(" / ".join(old[a:b]), " / ".join(new[c:d]))
            if tag != "equal":
                wording = {
                    "replace": "“{0}” became “{1}”",
                    "delete": "removed “{0}”",
                    "insert": "added “{1}”",
                }
                steps.append(wording[tag].format(removed, added))
        sentences.append(f"In {name}: {'; '.join(steps) or 'the layout changed'}.")
    return shorten(" ".join(sentences), MAX_DIFFERENCE_LENGTH)


def _lines(text: str) -> list[str]:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return lines if len(lines) <= _MAX_LINES_COMPARED else [" / ".join(lines)]


def _around_change(old: str, new: str) -> tuple[str, str]:
    """Long passages are cut to start just before they differ."""
    shared = next(
        (i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
    )
    start = shared - 40 if shared > 120 else 0
    lead = "…" if start else ""
    return lead + one_line(old[start:], 200), lead + one_line(new[start:], 400)
