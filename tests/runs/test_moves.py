"""The run's state machine, as a table. It needs no database."""

import pytest

from assembler.runs.engine import moves
from assembler.runs.engine.moves import EndedWait, FinalAnswer, Pending, Queued, Running, Waiting, next_move
from governance.proposals.models import UNSETTLED, Proposal, Status, Waits


def proposal(status, **fields):
    return Proposal(status=status, verb="write a document", decided_by="Ann", **fields)


def answered(status, **fields):
    return Running(answer=FinalAnswer(proposal(status, **fields)))


UNKNOWN = proposal(Status.UNCONFIRMED)
REJECTED = proposal(Status.REJECTED)
SENT_BACK = proposal(Status.SENT_BACK)
ENDED = EndedWait(proposal(Status.EXECUTED), succeeded=True)
FOR_A_PERSON = Pending(needs_person=True)
FOR_TIME = Pending(needs_time=True)

TABLE = {
    "a queued run starts": (Queued(), moves.Start()),
    "it stands by for the run ahead, before all else": (
        Queued(
            is_behind_another_run=True,
            is_seat_at_its_limit=True,
            has_too_many_hops=True,
            awaits_reconciliation=True,
        ),
        moves.StandBy(),
    ),
    "it waits for room on its seat before it can fail": (
        Queued(is_seat_at_its_limit=True, has_too_many_hops=True, awaits_reconciliation=True),
        moves.WaitInLine(),
    ),
    "it stops after too many hand-overs": (
        Queued(has_too_many_hops=True, awaits_reconciliation=True),
        moves.StopAtHopLimit(),
    ),
    "a running run asks its model": (Running(), moves.AskModel()),
    "a cancel comes before all else": (
        Running(is_cancelled=True, is_pipeline=True, answer=FinalAnswer(), pending=FOR_A_PERSON),
        moves.Cancel(),
    ),
    "a pipeline asks no model": (Running(is_pipeline=True), moves.RunPipeline()),
    "a model with nothing more to say is done": (Running(has_nothing_more_to_say=True), moves.Complete()),
    "an unknown outcome ends it, in place of a call": (
        Running(unconfirmed=UNKNOWN),
        moves.EndUnconfirmed(UNKNOWN),
    ),
    "an unknown outcome ends it, in place of an answer or a pause": (
        Running(unconfirmed=UNKNOWN, answer=FinalAnswer(), pending=FOR_A_PERSON),
        moves.EndUnconfirmed(UNKNOWN),
    ),
    "it pauses for a person": (Running(pending=FOR_A_PERSON), moves.Pause(needs_person=True)),
    "it pauses for an effect": (Running(pending=FOR_TIME), moves.Pause(needs_person=False)),
    "it is done once it has let go of its card": (Running(has_let_go_of_its_card=True), moves.Complete()),
    "but not while a call is open": (
        Running(has_let_go_of_its_card=True, pending=FOR_TIME),
        moves.Pause(needs_person=False),
    ),
    "an answer that was not proposed completes it": (Running(answer=FinalAnswer()), moves.Complete()),
    "an executed answer completes it": (answered(Status.EXECUTED), moves.Complete()),
    "a held answer waits for a person": (answered(Status.HELD), moves.Pause(needs_person=True)),
    "an approved answer waits for its effect": (answered(Status.APPROVED), moves.Pause(needs_person=False)),
    "an answer that is being sent waits too": (answered(Status.EXECUTING), moves.Pause(needs_person=False)),
    "an approved answer under a stop waits for a person": (
        answered(Status.APPROVED, waits=Waits.STOP),
        moves.Pause(needs_person=True),
    ),
    "the model hears of a rejected answer": (
        Running(answer=FinalAnswer(REJECTED)),
        moves.AskModel(turned_down=REJECTED),
    ),
    "the model hears of an answer that was sent back": (
        Running(answer=FinalAnswer(SENT_BACK)),
        moves.AskModel(turned_down=SENT_BACK),
    ),
    "the same rejected answer again fails it": (
        Running(answer=FinalAnswer(REJECTED, is_repeat=True)),
        moves.Fail("output_unusable", "The model gave the same answer that Ann turned down before."),
    ),
    "a denied answer fails it": (
        answered(Status.DENIED, error="A rule denies it."),
        moves.Fail("action_denied", "Its answer could not be used to write a document. A rule denies it."),
    ),
    "a waiting run resumes when nothing is open": (Waiting(), moves.Resume()),
    "it stays paused for a person": (Waiting(pending=FOR_A_PERSON), moves.Pause(needs_person=True)),
    "it stays paused for an effect": (Waiting(pending=FOR_TIME), moves.Pause(needs_person=False)),
    "the calls after an answered question go on": (
        Waiting(ended_wait=ENDED, pending=FOR_TIME),
        moves.GoOnWithBatch(after=ENDED),
    ),
    "but not once it is cancelled": (Waiting(is_cancelled=True, ended_wait=ENDED), moves.Cancel()),
    "a cancel hides no unknown outcome": (
        Waiting(is_cancelled=True, unconfirmed=UNKNOWN),
        moves.EndUnconfirmed(UNKNOWN),
    ),
}


@pytest.mark.parametrize(("state", "move"), TABLE.values(), ids=TABLE)
def test_the_next_move(state, move):
    assert next_move(state) == move


def test_a_queued_run_fails_behind_an_unknown_outcome():
    assert next_move(Queued(awaits_reconciliation=True)).code == "needs_reconciliation"


@pytest.mark.parametrize(
    "status", sorted(set(Status) - {*UNSETTLED, Status.EXECUTED, Status.REJECTED, Status.SENT_BACK})
)
def test_an_answer_that_ended_in_any_other_way_fails_its_run(status):
    assert next_move(answered(status)).code == f"action_{status}"


def test_the_table_reaches_every_move():
    assert {type(move) for _, move in TABLE.values()} == set(moves.Move.__args__)
