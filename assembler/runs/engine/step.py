"""One transaction on one run, with its state in hand.

A step takes the locks once, in the order of docs/architecture.md, and then loads the run with its card, seat and
conversation. Its proposals and its items are read when they are first needed, and at most once. Changes and
journal entries are written at the end.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from assembler.budgets.ledger import Spender, lock_budgets
from assembler.budgets.models import Budget, Reservation
from assembler.conversations.history import History, history_of, recent_items
from assembler.conversations.models import Item
from assembler.conversations.store import append
from assembler.runs import plugins
from assembler.runs.errors import RunFailed
from assembler.runs.models import UNFINISHED, Run
from governance.proposals.models import Proposal
from governance.proposals.models import Status as ProposalStatus
from governance.proposals.source import Source, lock_source
from teamup.ground.db.prepared import prepared
from teamup.ground.db.unit_of_work import lock_holder, unit_of_work, update_later
from teamup.ground.errors import Missing
from teamup.ground.rows import transition_later


@dataclass(frozen=True)
class Surroundings:
    """Whether rows of these kinds existed when the run was loaded. Mostly none do, which saves a query each."""

    has_unknown_outcomes: bool
    has_children: bool
    has_reserved_calls: bool
    has_budgets: bool
    shares_conversation: bool


@prepared
def _run_with_surroundings(run_id: UUID, source: str) -> QuerySet[Any]:
    unknown = (ProposalStatus.UNCONFIRMED, ProposalStatus.RECONCILED)
    beside = Run.objects.filter(conversation=OuterRef("conversation"), status__in=UNFINISHED).exclude(
        pk=run_id
    )
    related = ("conversation", "setup", "team", "seat", "work_item", "model_connection")
    return (
        Run.objects.filter(pk=run_id)
        .select_related(*related)
        .defer("input", "trace")
        .annotate(
            has_unknown_outcomes=Exists(Proposal.objects.filter(source=source, status__in=unknown)),
            has_children=Exists(Run.objects.filter(parent=run_id)),
            has_reserved_calls=Exists(Reservation.objects.filter(source=source)),
            has_budgets=Exists(Budget.objects.all()),
            shares_conversation=Exists(beside),
        )
    )


@prepared
def _items_of_turn(turn_id: UUID) -> QuerySet[Item]:
    return Item.objects.filter(turn=turn_id).order_by("number")


class Step:
    def __init__(self, source: Source, run_id: UUID) -> None:
        self.source = source
        self.run: Run = self._load(run_id)
        if self.run.steps == 0:
            source.note_that_it_has_none()

    def _load(self, run_id: UUID) -> Run:
        """In a statement of its own. One that had waited for a lock would read what was there before it."""
        run = _run_with_surroundings.first(run_id, self.source.name)
        if run is None:
            raise Missing
        for relative in (run.seat, run.work_item):
            if relative and relative.team_id == run.team_id:
                relative.team = run.team
        self.surroundings = Surroundings(
            **{name: vars(run).pop(name) for name in Surroundings.__annotations__}
        )
        self._actions_seen = self.source.actions_performed
        self._items: list[Item] | None = None
        self._latest_reply: list[Item] | None = None
        self._budgets: list[Budget] | None = None
        return run

    def reload(self) -> None:
        """`run` stays the same object, so nobody is left with a stale one."""
        loaded = vars(self._load(self.run.pk))
        vars(self.run).clear()
        vars(self.run).update(loaded)

    def reload_after_actions(self) -> None:
        """An action may have moved, handed on or deleted the run's own card."""
        if self._actions_seen != self.source.actions_performed:
            self.reload()

    # Reading

    def history(self) -> History:
        if self._items is None:
            self._items = recent_items(self.run.conversation)
        return history_of(item for item in self._items if item.number >= self.run.conversation.history_start)

    def latest_reply(self) -> list[Item]:
        """The items of the model's latest turn in this run. Empty once anything has been added after them."""
        if self._latest_reply is None:
            conversation = self.run.conversation
            if self.run.steps == 0 or conversation.last_turn_id is None:
                return []
            items = _items_of_turn.all(conversation.last_turn_id) if self._items is None else self._items
            turn = [item for item in items if item.turn_id == conversation.last_turn_id]
            is_latest = turn and turn[-1].number == conversation.length - 1 and turn[-1].run_id == self.run.pk
            self._latest_reply = turn if is_latest else []
        return self._latest_reply

    def latest_proposals(self) -> list[Proposal]:
        return self.source.batch(self.run.batch)

    def proposal(self, proposal_id: UUID) -> Proposal:
        """One that the latest reply made, or an earlier one that it repeated."""
        made = (one for one in self.latest_proposals() if one.pk == proposal_id)
        return next(made, None) or Proposal.objects.get(pk=proposal_id)

    def spender(self) -> Spender:
        run = self.run
        above = list(run.lineage())[1:]
        parents = tuple(key for parent in above for key in (parent.team_id, parent.seat_id))
        return Spender(run.source, run.team, run.seat, parents)

    def budgets(self) -> list[Budget]:
        """Those that its calls spend from, locked."""
        if self._budgets is None:
            self._budgets = lock_budgets(self.spender().payers) if self.surroundings.has_budgets else []
        return self._budgets

    # Changing

    def save(self, **fields: Any) -> None:
        update_later(self.run, **fields)

    def transition(self, status: str, **fields: Any) -> None:
        transition_later(self.run, status, **fields)

    def warn(self, code: str, message: str) -> None:
        self.save(warnings=[*self.run.warnings, {"code": code, "message": message}])

    def mark_outside_text(self) -> None:
        if not self.run.origin.read_outside_text:
            self.save(origin=self.run.origin.replace(read_outside_text=True))
        if not self.run.conversation.has_outside_text:
            update_later(self.run.conversation, has_outside_text=True)

    def append(self, items: Sequence[Item], state: dict[str, Any] | None = None) -> None:
        if not items:
            return
        conversation = self.run.conversation
        if conversation.length == 0:
            self._items = []
        append(conversation, items, revision=conversation.revision, state=state, run_id=self.run.pk)
        self._latest_reply = list(items) if items[-1].turn_id else []
        if self._items is not None:
            self._items += items

    def add_items(self, items: Sequence[Item], state: dict[str, Any] | None = None) -> None:
        """Appends them, and tells the plugins."""
        self.append(items, state)
        for item in items:
            self.tell_plugins("on_event", plugins.Event(item.kind, item.data))

    def tell_plugins(self, hook: str, *arguments: Any) -> None:
        """Raises RunFailed if one fails. Each sees all that this step has changed, and may change more."""
        try:
            plugins.notify(hook, self.run, *arguments)
        except RunFailed:
            self._reload_after_plugins(hook)
            raise
        self._reload_after_plugins(hook)

    def _reload_after_plugins(self, hook: str) -> None:
        if plugins.may_write(hook):
            self.source.forget()
            self.reload()


def open_step(source: str) -> Step | None:
    """The step that this transaction is in the middle of, for the run that has this source."""
    step: Step | None = lock_holder(f"step of {source}")
    return step


@contextmanager
def step_under(source: Source, run_id: UUID) -> Iterator[Step]:
    """For a caller that holds the lock of the run's proposals, which is the run's own."""
    if step := open_step(source.name):
        yield step
        return
    with (
        unit_of_work(savepoint=False) as unit,
        unit.holding(f"step of {source.name}", Step(source, run_id)) as step,
    ):
        yield step


@contextmanager
def lock_run(run: Run, *target_card_ids: UUID) -> Iterator[Step]:
    """The step has the run as it is once it is locked. The targets are other cards that it is about to act on."""
    with (
        lock_source(run.source, run.work_item_id, *target_card_ids) as source,
        step_under(source, run.pk) as step,
    ):
        yield step
