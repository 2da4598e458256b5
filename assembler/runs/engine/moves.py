"""A run's state machine: from what is true of a run, what it does next. Nothing here reads or writes."""

from dataclasses import dataclass

from governance.proposals.lifecycle import NeedsReconciliation
from governance.proposals.models import TURNED_DOWN, Proposal
from governance.proposals.models import Status as ProposalStatus

# States. `states.py` reads them from a step.


@dataclass(frozen=True)
class Pending:
    """What the run's latest calls, its answer or its pipeline's step still wait for."""

    needs_person: bool = False
    needs_time: bool = False

    def __bool__(self) -> bool:
        return self.needs_person or self.needs_time


@dataclass(frozen=True)
class FinalAnswer:
    # What it was proposed as, if it was.
    proposal: Proposal | None = None
    # The same answer became that proposal in an earlier turn or run.
    is_repeat: bool = False


@dataclass(frozen=True)
class EndedWait:
    """A question has its answer, or a delegated run has ended."""

    proposal: Proposal
    succeeded: bool


@dataclass(frozen=True)
class Queued:
    is_behind_another_run: bool = False
    is_seat_at_its_limit: bool = False
    has_too_many_hops: bool = False
    awaits_reconciliation: bool = False


@dataclass(frozen=True)
class Running:
    is_cancelled: bool = False
    is_pipeline: bool = False
    has_nothing_more_to_say: bool = False
    # An action, its own or a child's, whose outcome is not known.
    unconfirmed: Proposal | None = None
    answer: FinalAnswer | None = None
    pending: Pending = Pending()
    has_let_go_of_its_card: bool = False
    # As a pipeline's step, it has sent the work back or stopped it.
    has_ruled: bool = False


@dataclass(frozen=True)
class Waiting:
    is_cancelled: bool = False
    unconfirmed: Proposal | None = None
    ended_wait: EndedWait | None = None
    pending: Pending = Pending()


# Moves. `advancing.py` makes those of a queued or running run, and `waking.py` those of a waiting one.


@dataclass(frozen=True)
class StandBy:
    """The run ahead of it in its conversation gives it a new job when that ends."""


@dataclass(frozen=True)
class WaitInLine:
    """Its seat takes it up once a review has made room."""


@dataclass(frozen=True)
class StopAtHopLimit: ...


@dataclass(frozen=True)
class Start: ...


@dataclass(frozen=True)
class RunPipeline: ...


@dataclass(frozen=True)
class AskModel:
    # Its answer, which a reviewer turned down. The model is told so first.
    turned_down: Proposal | None = None


@dataclass(frozen=True)
class Pause:
    """Or stay paused."""

    needs_person: bool


@dataclass(frozen=True)
class Resume: ...


@dataclass(frozen=True)
class GoOnWithBatch:
    """The calls that came after a question or a delegation."""

    after: EndedWait


@dataclass(frozen=True)
class Complete: ...


@dataclass(frozen=True)
class Fail:
    code: str
    message: str


@dataclass(frozen=True)
class Cancel: ...


@dataclass(frozen=True)
class EndUnconfirmed:
    proposal: Proposal


Move = (
    StandBy
    | WaitInLine
    | StopAtHopLimit
    | Start
    | RunPipeline
    | AskModel
    | Pause
    | Resume
    | GoOnWithBatch
    | Complete
    | Fail
    | Cancel
    | EndUnconfirmed
)


def next_move(state: Queued | Running | Waiting) -> Move:
    match state:
        case Queued():
            return _while_queued(state)
        case Running():
            return _while_running(state)
        case Waiting():
            return _while_waiting(state)


def _while_queued(state: Queued) -> Move:
    if state.is_behind_another_run:
        return StandBy()
    if state.is_seat_at_its_limit:
        return WaitInLine()
    if state.has_too_many_hops:
        return StopAtHopLimit()
    if state.awaits_reconciliation:
        return Fail(NeedsReconciliation.code, NeedsReconciliation().message)
    return Start()


def _while_running(state: Running) -> Move:
    if state.is_cancelled:
        return Cancel()
    if state.is_pipeline:
        return RunPipeline()
    if state.has_nothing_more_to_say:
        return Complete()
    if state.unconfirmed:
        # Nothing may be built on a guess, so the model is not asked again.
        return EndUnconfirmed(state.unconfirmed)
    if state.answer:
        return _after_final_answer(state.answer)
    if state.pending:
        return Pause(state.pending.needs_person)
    if state.has_let_go_of_its_card or state.has_ruled:
        return Complete()
    return AskModel()


def _after_final_answer(answer: FinalAnswer) -> Move:
    proposal = answer.proposal
    if proposal is None or proposal.status == ProposalStatus.EXECUTED:
        return Complete()
    if not proposal.is_settled:
        return Pause(proposal.needs_person)
    if proposal.status not in TURNED_DOWN:
        return Fail(
            f"action_{proposal.status}", f"Its answer could not be used to {proposal.verb}. {proposal.error}"
        )
    if answer.is_repeat:
        return Fail(
            "output_unusable",
            f"The model gave the same answer that {proposal.turned_down_by} turned down before.",
        )
    return AskModel(turned_down=proposal)


def _while_waiting(state: Waiting) -> Move:
    if state.unconfirmed:
        return EndUnconfirmed(state.unconfirmed)
    if state.is_cancelled:
        return Cancel()
    if state.ended_wait:
        return GoOnWithBatch(state.ended_wait)
    if state.pending:
        return Pause(state.pending.needs_person)
    return Resume()
