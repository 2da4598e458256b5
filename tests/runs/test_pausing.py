import re
from functools import partial
from uuid import uuid4

import pytest

from teamup.ground.models import Job
from tests.support.api import Api
from tests.support.cast import work, working
from tests.support.model import Raw, Stall, call, raw_call


class TestOrder:
    def test_an_allowed_call_before_a_held_one_runs_once(self, owner, office, give):
        card = give([call("comment", body="A"), call("remember", text="B")], autonomy="gated")
        run = owner.run_of(card)
        assert office.comments(card) == ["A"]
        owner.approve(*owner.held())
        work()
        assert (office.comments(card), owner.statuses("proposals")) == (["A"], ["executed"] * 2)
        assert [(one["id"], one["status"]) for one in owner.all("runs")] == [(run["id"], "completed")]

    @pytest.mark.parametrize(
        ("decide", "fates"), [("approve", ["executed"] * 2), ("reject", ["rejected", "skipped"])]
    )
    def test_an_allowed_call_waits_for_the_held_one_that_it_announces(
        self, owner, office, give, decide, fates
    ):
        card = give([call("remember", text="A"), call("comment", body="A is done")], autonomy="gated")
        assert (office.comments(card), owner.statuses("proposals")) == ([], ["held", "approved"])
        getattr(owner, decide)(*owner.held())
        assert owner.statuses("proposals") == fates

    def test_a_later_call_that_a_person_approved_waits_and_returns_to_them_after_a_rejection(
        self, owner, office, give
    ):
        card = give([call("comment", body="A"), call("comment", body="B")])
        first, second = owner.held()
        assert owner.approve(second)["status"] == "approved"
        owner.reject(first)
        assert (office.comments(card), owner.statuses("proposals")) == ([], ["rejected", "held"])
        owner.approve(second)
        assert office.comments(card) == ["B"]

    def test_a_call_waits_for_the_answer_to_a_question_before_it(self, owner, office, give):
        card = give([call("ask_person", question="May I?"), call("comment", body="Hi")], autonomy="gated")
        assert office.comments(card) == []
        owner.do("questions", *owner.all("questions"), "answer", answer="Yes")
        assert office.comments(card) == ["Hi"]

    def test_an_allowed_call_after_an_unknown_one_is_not_run(self, owner, give):
        give([call("publish"), call("comment", body="Published")], autonomy="gated")
        assert owner.statuses("proposals") == ["skipped"]

    def test_the_model_sees_the_result_and_not_only_the_verdict(self, owner, model, give):
        give(call("create_subtasks", titles=["One"]))
        owner.approve(*owner.held())
        work()
        assert model.results()[0]["result"]["created"][0]["key"] == "PRO-2"


class TestRepeats:
    @pytest.mark.parametrize(
        ("decide", "comments"),
        [
            (Api.approve, ["Hi"]),
            (Api.reject, []),
            (partial(Api.approve, arguments={"body": "Hello"}), ["Hello"]),
        ],
    )
    @pytest.mark.parametrize("in_a_retry", [False, True])
    def test_a_decided_call_makes_no_second_item_or_effect(
        self, owner, office, model, give, decide, comments, in_a_retry
    ):
        card = give(
            call("comment", body="Hi"), *[Raw({}, 401)] * in_a_retry, raw_call("comment", '{ "body":"Hi" }')
        )
        decide(owner, *owner.held())
        work()
        if in_a_retry:
            owner.do("runs", owner.run_of(card), "retry")
            work()
        assert (office.comments(card), len(owner.all("inbox-items", kind="proposal"))) == (comments, 1)
        told = model.results()[-1]
        assert (told["status"], told["first_time"]["status"]) == (
            "repeated",
            "executed" if comments else "rejected",
        )
        assert ("edited_arguments" in told["first_time"]) == (comments == ["Hello"])

    def test_a_held_call_twice_in_one_turn_is_asked_once_and_reads_may_repeat(self, owner, give):
        give(
            [
                call("search_board"),
                call("search_board"),
                call("comment", body="Hi"),
                call("comment", body="Hi"),
            ]
        )
        assert owner.statuses("proposals") == ["executed", "executed", "held"]


class TestQuestions:
    def test_the_answer_resumes_the_run(self, acme, owner, model, give):
        card = give(call("ask_person", question="Which format?"), call("comment", body="CSV it is"))
        (item,), member = owner.open_items(), acme.hire("member")
        assert (item["kind"], owner.get("work-items", card)["status"], Job.objects.count()) == (
            "question",
            "in_review",
            0,
        )
        member.submit(f"inbox/{item['id']}/", answer="MARKER")
        work()
        assert model.results()[0]["result"] == {"answer": "MARKER", "answered_by": "Sample Member"}
        late = owner.refused(409, "POST", f"questions/{item['subject']}/answer/", {"answer": "Other"})
        assert "Sample Member" in late["message"]

    def test_the_person_who_asked_for_the_work_finds_it_in_their_inbox(self, acme, office, model):
        asker, other = acme.hire("member", "asker"), acme.hire("member", "other")
        model.will(call("ask_person", question="Which format?"))
        asker.add("work-items", team=office.team["id"], title="Export", seat=office.seat()["id"])
        work()
        assert ["Which format?" in person.read("inbox/") for person in (asker, other)] == [True, False]


class TestCancelling:
    def test_before_it_starts_no_model_is_called(self, owner, office, model):
        run = owner.run_of(office.card(office.seat()))
        assert owner.do("runs", run, "cancel")["status"] == "cancelled"
        work()
        assert model.requests == []
        assert owner.refused(409, "POST", f"runs/{run['id']}/cancel/")["code"] == "run_finished"
        owner.refused(404, "POST", f"runs/{uuid4()}/cancel/")

    def test_what_it_waits_for_is_withdrawn_and_the_card_can_be_worked_again(self, owner, model, give):
        card = give(
            [call("ask_person", question="Which?"), call("comment", body="Hi")], call("comment", body="Hi")
        )
        run, (held,) = owner.run_of(card), owner.held()
        owner.submit(f"runs/{run['id']}/cancel/")
        assert (owner.open_items(), owner.get("proposals", held)["status"]) == ([], "withdrawn")
        owner.refused(409, "POST", f"proposals/{held['id']}/approve/", {"fingerprint": held["fingerprint"]})
        events = b"".join(owner.send("GET", f"runs/{run['id']}/events/").streaming_content).decode()
        assert re.findall("^event: (.*)", events, re.MULTILINE)[-1] == "cancelled"
        owner.submit(f"runs/{run['id']}/retry/")
        work()
        assert [result["status"] for result in model.results()] == ["withdrawn"] * 2
        assert len(owner.held()) == 1

    def test_a_call_in_flight_is_recorded_and_nothing_new_starts(self, committed, owner, office, model):
        model.will(stall := Stall(call("comment", body="Hi")))
        card = office.card(office.seat(autonomy="autonomous"))
        with working(stall):
            assert owner.do("runs", owner.run_of(card), "cancel")["status"] == "running"
        run = owner.run_of(card)
        assert (run["status"], run["usage"]["output_tokens"]) == ("cancelled", 20)
        assert (owner.all("proposals"), len(model.requests)) == ([], 1)

    def test_during_a_backoff_it_ends_at_once(self, owner, office, model):
        model.will(Raw({}, 429, {"Retry-After": "300"}))
        run = owner.run_of(office.card(office.seat()))
        work(skip_waits=False)
        assert owner.do("runs", run, "cancel")["status"] == "cancelled"

    def test_a_card_reassigned_while_queued_calls_only_the_new_seats_model(
        self, owner, office, model, other_model
    ):
        card = office.card(office.seat())
        other = office.seat("Other", model_connection=office.connect(other_model)["id"])
        owner.change("work-items", card, seat=other["id"])
        work()
        assert (len(model.requests), len(other_model.requests)) == (0, 1)

    @pytest.mark.parametrize(
        "let_go",
        [
            lambda api, card: api.change("work-items", card, status="done"),
            lambda api, card: api.change("work-items", card, seat=None),
            lambda api, card: api.delete("work-items", card),
            lambda api, card: api.delete("seats", {"id": card["seat"]}),
        ],
    )
    def test_a_run_that_is_no_longer_needed_stops(self, owner, give, let_go):
        let_go(owner, give(call("comment", body="Hi")))
        work()
        assert (owner.statuses("runs"), owner.open_items()) == (["cancelled"], [])
        assert "in_review" not in owner.statuses("work-items")


class TestLimits:
    @pytest.mark.parametrize(
        ("limit", "code"), [({"max_steps": 2}, "step_limit"), ({"max_tokens": 240}, "token_limit")]
    )
    def test_they_survive_resuming(self, owner, model, give, limit, code):
        model.otherwise = lambda request: call("comment", body=str(len(model.requests)))
        card = give(**limit)
        for _ in range(2):
            owner.approve(*owner.held())
            work()
        assert (owner.run_of(card)["error"]["code"], len(model.requests)) == (code, 2)

    def test_working_time_ends_a_call_that_never_answers(self, owner, give):
        card = give(call("comment", body="Hi"), stall := Stall(), max_seconds=2)
        for held in owner.held():
            owner.approve(held)
        work()
        stall.release.set()
        assert owner.run_of(card)["error"]["code"] == "time_limit"


class Recorder:
    heard, fails_in = [], ""

    def note(self, hook, what):
        self.heard.append(what)
        if hook == self.fails_in:
            raise ValueError("A sample fault")

    def before_run(self, run):
        self.note("before_run", "before")

    def on_event(self, run, event):
        self.note(event.kind, event.kind)

    def after_run(self, run, error):
        self.note("after_run", f"after {error and error.code}")


class TestPlugins:
    @pytest.fixture
    def heard(self, settings):
        settings.TEAMUP_RUN_PLUGINS = [*settings.TEAMUP_RUN_PLUGINS, f"{__name__}.Recorder"]
        Recorder.heard, Recorder.fails_in = [], ""
        return Recorder.heard

    def test_each_hook_is_called_once_across_a_pause(self, owner, give, heard, caplog):
        card = give(call("comment", body="Hi"))
        owner.approve(*owner.held())
        work()
        assert heard == ["before", "message", "call", "waiting", "result", "message", "after None"]
        assert f"Run {owner.run_of(card)['id']} is completed" in caplog.text

    @pytest.mark.parametrize("hook", ["before_run", "call", "waiting"])
    def test_an_error_ends_the_run_and_reaches_after_run(
        self, owner, office, give, heard, errors_logged, hook
    ):
        Recorder.fails_in = hook
        card = give(call("comment", body="Hi"), autonomy="supervised" if hook == "waiting" else "gated")
        assert (owner.run_of(card)["error"]["code"], office.comments(card), owner.open_items()) == (
            "plugin_error",
            [],
            [],
        )
        assert [what for what in heard if what.startswith("after")] == ["after plugin_error"]
        errors_logged.pop()

    def test_after_run_is_not_called_again_for_its_own_error(self, owner, give, heard, errors_logged):
        Recorder.fails_in = "after_run"
        run = owner.run_of(give(autonomy="gated"))
        assert (heard.count("after None"), run["status"], run["warnings"][0]["code"]) == (
            1,
            "completed",
            "plugin_error",
        )
        errors_logged.pop()
