"""Random interleavings of reviews, cancels, duplicate deliveries and worker deaths, against promises 1 to 3."""

from collections import Counter
from contextlib import contextmanager
from itertools import count

import pytest
from django.db import connection, transaction
from django.utils import timezone
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from assembler.runs.models import Question, Run
from governance.inbox.models import InboxItem
from governance.proposals.models import Proposal
from teamup.board.models import Comment, WorkItem
from teamup.ground.jobs.runner import claimable, run_job
from teamup.ground.journal.exports import export_batches
from teamup.ground.journal.verify import verify
from teamup.ground.journal.writer import public_keys
from teamup.ground.models import Job
from tests.support.cast import work
from tests.support.model import call
from tests.support.shop import ANN, OWN_ORDER, allow_refunds, look_up_the_order, refund

pytestmark = pytest.mark.slow

SENT = ("executing", "executed", "unconfirmed", "reconciled")
PICK = st.integers(0, 20)
TURN = st.lists(
    st.sampled_from(
        ["comment", "create_subtasks", "repeat", "repeat", "ask_person", "delegate", "refund", "refund"]
    ),
    min_size=1,
    max_size=3,
)
# Each refund is of about 900 cents, so two go alone.
DAY = 2500


class Death(BaseException):
    """No handler catches it, so the worker writes nothing more, as after kill -9."""


@contextmanager
def before_statement(is_the_moment, happen):
    numbers, has_happened = count(), False

    def watch(execute, sql, *rest):
        nonlocal has_happened
        if not has_happened and "SAVEPOINT" not in sql and is_the_moment(next(numbers), sql):
            has_happened = True
            happen()
        return execute(sql, *rest)

    with connection.execute_wrapper(watch):
        yield


def die():
    raise Death


def end_leases():
    Job.objects.update(due_at=timezone.now())


def one_of(rows, pick):
    rows = list(rows)
    return rows[pick % len(rows)] if rows else None


class Workday(RuleBasedStateMachine):
    def __init__(self, office, model, shop, seat, seen):
        super().__init__()
        self.shop = shop
        shop.received.clear()
        self.amounts = count(900)
        self.office, self.api, self.model, self.seat, self.seen = office, office.api, model, seat, seen
        self.savepoint, self.markers = transaction.savepoint(), map("m{}".format, count())
        self.delivered, self.may_happen, self.must_not_happen = [], set(), set()

    @initialize(turns=st.lists(TURN, min_size=2, max_size=3))
    def give_cards(self, turns):
        def reply(request):
            step = sum(message["role"] == "assistant" for message in request["messages"])
            return [self.call(name) for name in turns[step]] if step < len(turns) else "Done."

        self.model.otherwise = reply
        for _ in range(2):
            self.office.card(self.seat, requester=ANN)
        end_leases()
        self.deliver_one(0)

    def call(self, name):
        marker = next(self.markers)
        return {
            "comment": call("comment", body=marker),
            "create_subtasks": call("create_subtasks", titles=[marker]),
            "repeat": call("create_subtasks", titles=["again"]),
            "refund": refund("1002", next(self.amounts)),
            "ask_person": call("ask_person", question=marker),
            "delegate": call("delegate", agent="helper", task=marker),
        }[name]

    def deliver_one(self, pick):
        if job := one_of(claimable().order_by("pk"), pick):
            self.delivered.append(job.pk)
            run_job(job.pk)

    @precondition(lambda self: Job.objects.exists())
    @rule(pick=PICK)
    def deliver(self, pick):
        end_leases()
        self.deliver_one(pick)

    @rule(pick=PICK)
    def deliver_again(self, pick):
        run_job(one_of(self.delivered, pick))

    @precondition(lambda self: Job.objects.exists())
    @rule(pick=PICK, statement=st.integers(3, 90))
    def kill_the_worker(self, pick, statement):
        end_leases()
        try:
            with before_statement(lambda number, sql: number >= statement, die):
                self.deliver_one(pick)
        except Death:
            self.seen["death"] += 1

    @precondition(lambda self: Job.objects.exists())
    @rule(pick=PICK, event=st.sampled_from(["approve", "cancel", "deliver"]))
    def interrupt_a_model_call(self, pick, event):
        """With "deliver", a second worker takes the job from one that is frozen."""
        end_leases()
        # The transport reads the allowances just before a call leaves, outside any transaction.
        with before_statement(
            lambda number, sql: "egressallowance" in sql, lambda: getattr(self, event)(pick)
        ):
            self.deliver_one(pick)

    @precondition(lambda self: Proposal.objects.filter(verdict="hold").exists())
    @rule(pick=PICK)
    def approve(self, pick):
        if proposal := self.decide(pick, "approve"):
            self.may_happen.add(proposal.pk)

    @precondition(lambda self: Proposal.objects.filter(status="held").count() > 1)
    @rule()
    def approve_a_step_and_reject_the_one_before(self):
        ids = list(Proposal.objects.filter(verdict="hold").order_by("pk").values_list("pk", "status"))
        *_, before, last = (place for place, (_, status) in enumerate(ids) if status == "held")
        self.approve(last)
        self.reject(before)

    @precondition(lambda self: Proposal.objects.filter(verdict="hold").exists())
    @rule(pick=PICK)
    def reject(self, pick):
        if proposal := self.decide(pick, "reject"):
            self.must_not_happen.add(proposal.pk)
            # Whatever comes after it in its turn needs an approval that is given from now on.
            later = Proposal.objects.filter(source=proposal.source, batch=proposal.batch, pk__gt=proposal.pk)
            upset = self.may_happen.intersection(later.values_list("pk", flat=True))
            self.may_happen -= upset
            self.seen["upset"] += len(upset)

    def decide(self, pick, verb):
        if proposal := one_of(Proposal.objects.filter(verdict="hold").order_by("pk"), pick):
            status = self.api.send(
                "POST", f"proposals/{proposal.pk}/{verb}/", {"fingerprint": proposal.fingerprint}
            ).status_code
            assert status == (200 if proposal.status == "held" else 409)
            self.seen[verb] += status == 200
            return proposal if status == 200 else None

    @rule(pick=PICK)
    def cancel(self, pick):
        run = one_of(Run.objects.order_by("pk"), pick)
        pending = list(
            Proposal.objects.filter(source=run.source).exclude(status__in=SENT).values_list("pk", flat=True)
        )
        assert self.api.send("POST", f"runs/{run.pk}/cancel/").status_code == (
            409 if run.is_finished else 200
        )
        self.must_not_happen.update(pending)
        self.seen["cancel"] += not run.is_finished

    @precondition(lambda self: Question.objects.filter(status="open").exists())
    @rule(pick=PICK)
    def answer(self, pick):
        question = one_of(Question.objects.filter(status="open").order_by("pk"), pick)
        self.api.do("questions", {"id": question.pk}, "answer", answer="Yes")

    @invariant()
    def every_effect_passed_the_gate_and_happened_once(self):
        executed = list(Proposal.objects.filter(status="executed"))
        effects = [
            *Comment.objects.values_list("work_item", "body"),
            *WorkItem.objects.exclude(parent=None).values_list("parent", "title"),
        ]
        receipts = [
            (one.target_id, one.gist) for one in executed if one.action in ("comment", "create_subtasks")
        ]
        assert sorted(effects) == sorted(receipts)
        changes = [(one.source, one.fingerprint) for one in executed if one.risk != "read"]
        assert len(changes) == len(set(changes))
        assert {one.pk for one in executed if one.risk == "publish" and not one.allowed_by} <= self.may_happen
        assert not {one.pk for one in executed} & self.must_not_happen

    @invariant()
    def every_refund_was_looked_up_and_sent_once_within_the_total(self):
        refunds = {one.arguments["cents"]: one for one in Proposal.objects.filter(action="shop__refund")}
        sent = [cents for _, cents in self.shop.refunds]
        assert len(sent) == len(set(sent))
        assert all(refunds[cents].status in SENT and refunds[cents].evidence.lookups for cents in sent)
        assert sum(cents for cents in sent if refunds[cents].allowed_by) <= DAY
        assert all(one.evidence.lookups for one in refunds.values() if one.status == "held")

    @invariant()
    def whatever_is_unfinished_has_a_job_or_a_person(self):
        jobs = {job.payload.get("run_id") for job in Job.objects.all()}
        proposals_with_jobs = {job.payload.get("proposal_id") for job in Job.objects.all()}
        asked = set(InboxItem.objects.filter(status="open").values_list("subject_id", flat=True))
        assert asked == {
            one.pk
            for one in (
                *Proposal.objects.filter(status__in=("held", "unconfirmed")),
                *Question.objects.filter(status="open"),
            )
        }
        for run in Run.objects.filter(finished_at=None):
            waits = Proposal.objects.filter(source=run.source, status="held") or run.questions.filter(
                status="open"
            )
            own = Proposal.objects.filter(source=run.source)
            is_in_hand = str(run.pk) in jobs or any(str(one.pk) in proposals_with_jobs for one in own)
            assert is_in_hand or waits or run.children.filter(finished_at=None), run.status

    def teardown(self):
        try:
            end_leases()
            work()
            while items := InboxItem.objects.filter(status="open"):
                for item in items:
                    if item.kind == "question":
                        self.answer(0)
                    elif item.kind == "unknown_outcome":
                        self.api.do(
                            "proposals", {"id": item.subject_id}, "reconcile", outcome="happened", note="Seen"
                        )
                    elif Proposal.objects.filter(pk=item.subject_id, status="held").exists():
                        self.api.approve(self.api.get("proposals", {"id": item.subject_id}))
                        self.may_happen.add(item.subject_id)
                work()
            self.every_effect_passed_the_gate_and_happened_once()
            assert set(self.api.statuses("runs")) <= {"completed", "cancelled", "unconfirmed"}
            self.every_refund_was_looked_up_and_sent_once_within_the_total()
            self.seen["refund alone"] += (
                Proposal.objects.filter(status="executed").exclude(allowed_by=None).count()
            )
            self.seen["over the total"] += Proposal.objects.filter(reason__contains="pass the total").count()
            verify("".join(export_batches()).splitlines(), public_keys())
        finally:
            transaction.savepoint_rollback(self.savepoint)


def test_the_promises_hold_under_any_interleaving(acme, office, model, shop, monkeypatch):
    # Otherwise a run that chance kills five times would be set aside, as it should be.
    monkeypatch.setattr("teamup.ground.jobs.runner.MAX_ATTEMPTS", 100)
    helper, seen = office.seat("Helper", "autonomous"), Counter()
    shop.connect(office.api)
    look_up_the_order(office.api)
    allow_refunds(office.api, OWN_ORDER, totals=[{"sum": "arguments.cents", "most": DAY}])
    actions = ["comment", "create_subtasks", "ask_person", "delegate", "write_document", "shop__refund"]
    seat = office.seat(autonomy="gated", delegates=[helper["id"]], actions=actions)
    options = settings(
        max_examples=35,
        stateful_step_count=20,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    with acme.scope():
        run_state_machine_as_test(
            seed(20261)(lambda: Workday(office, model, shop, seat, seen)), settings=options
        )
    assert all(
        seen[event] >= 3
        for event in ("approve", "reject", "cancel", "death", "refund alone", "over the total")
    ), seen
    assert seen["upset"], seen
