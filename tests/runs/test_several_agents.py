from itertools import pairwise

import pytest

from assembler.conversations.models import Item
from tests.support.cast import work
from tests.support.model import Raw, call


class TestPipelines:
    def test_a_card_passes_through_each_step_and_a_pause_repeats_none(self, owner, office, model, give):
        line = office.pipeline(
            office.seat("Spec", "gated"),
            office.seat("Split"),
            office.seat("Test", "gated", actions=["write_document"]),
        )
        card = give(
            "# Spec\nSPEC", call("create_subtasks", titles=["DRAFTED"]), "Split.", "# Plan\nText", seat=line
        )
        assert (len(model.requests), "SPEC" in model.text()) == (2, True)
        assert "Spec is done" in owner.read(f"teams/{office.team['id']}/board/")
        assert owner.get("work-items", card)["status"] == "in_review"
        owner.approve(*owner.held(), arguments={"titles": ["EDITED"]})
        work()
        assert (len(model.requests), owner.statuses("runs")) == (4, ["completed"] * 4)
        earlier = model.requests[-1]["messages"][-1]["content"]
        assert ["SPEC" in earlier, "EDITED" in earlier, "DRAFTED" in earlier] == [True, True, False]
        assert (office.children(card), owner.get("work-items", card)["status"]) == (["EDITED"], "done")

    def test_a_decision_belongs_to_the_call_that_asked(self, owner, office, give):
        line = office.pipeline(office.seat("One"), office.seat("Two"))
        card = give(call("comment", body="Hi"), "Done.", call("comment", body="Hi"), seat=line)
        owner.approve(*owner.held())
        work()
        assert (office.comments(card), len(owner.held())) == (["Hi"], 1)

    def test_a_retry_starts_at_the_step_that_failed(self, owner, office, model, give):
        line = office.pipeline(office.seat("One", "gated"), office.seat("Two", "gated"))
        give("# One\nText", Raw({}, 401), "# Two\nText", seat=line)
        failed = owner.all("runs")[0]
        assert failed["error"]["code"] == "step_failed"
        again = owner.do("runs", failed, "retry")
        work()
        assert (owner.get("runs", again)["status"], len(model.requests)) == ("completed", 3)

    def test_a_mended_pipeline_keeps_its_finished_steps(self, owner, office, model, give):
        first, second = office.seat("One", "gated"), office.seat("Two")
        line = office.pipeline(first, second)
        owner.delete("seats", second)
        give(seat=line)
        owner.change("seats", line, pipeline=[first["id"], office.seat("New")["id"]])
        owner.do("runs", owner.all("runs")[0], "retry")
        work()
        assert ["You are One" in model.text(number) for number in range(len(model.requests))] == [True, False]

    def test_a_rejection_stops_it(self, owner, office, give):
        card = give(call("comment", body="Hi"), seat=office.pipeline(office.seat("One"), office.seat("Two")))
        owner.reject(*owner.held())
        work()
        assert (len(owner.all("runs")), owner.get("work-items", card)["status"]) == (2, "todo")

    def test_the_pipelines_autonomy_caps_its_steps_and_cancelling_reaches_them(self, owner, office, give):
        give(seat=office.pipeline(office.seat("One", "autonomous"), autonomy="supervised"))
        assert len(owner.held()) == 1
        owner.do("runs", owner.all("runs")[0], "cancel")
        assert (owner.statuses("runs"), owner.open_items()) == (["cancelled"] * 2, [])

    def test_a_deleted_step_is_never_skipped(self, owner, office, give):
        first = office.seat("One")
        line = office.pipeline(first, office.seat("Two"))
        owner.delete("seats", first)
        assert owner.run_of(give(seat=line))["error"]["code"] == "seat_unavailable"


def delegate(slug):
    return call("delegate", agent=slug, task="TASK")


class TestDelegation:
    def test_the_childs_answer_comes_back(self, owner, office, model, give):
        helper = office.seat("Helper")
        give(delegate("helper"), "ANSWER", "# Doc\nText", autonomy="gated", delegates=[helper["id"]])
        parent, child = owner.all("runs")
        assert (child["parent"], parent["status"], "TASK" in model.text(1)) == (
            parent["id"],
            "completed",
            True,
        )
        assert model.results()[0]["result"] == {"answer": "ANSWER"}

    @pytest.mark.parametrize(("own", "helpers"), [("gated", "autonomous"), ("autonomous", "gated")])
    def test_the_child_has_the_lower_autonomy_and_is_cancelled_with_its_parent(
        self, owner, office, give, own, helpers
    ):
        helper = office.seat("Helper", helpers)
        give(delegate("helper"), call("remember", text="A fact"), autonomy=own, delegates=[helper["id"]])
        assert "gated" in owner.held()[0]["reason"]
        owner.do("runs", owner.all("runs")[0], "cancel")
        assert (owner.statuses("runs"), owner.open_items()) == (["cancelled"] * 2, [])

    def test_a_later_call_waits_for_the_child_and_is_skipped_if_that_fails(self, owner, office, give):
        helper = office.seat("Helper")
        card = give(
            [delegate("helper"), call("comment", body="It is done")],
            call("remember", text="A fact"),
            Raw({}, 401),
            autonomy="gated",
            delegates=[helper["id"]],
        )
        assert (owner.all("runs")[0]["needs_person"], owner.get("work-items", card)["status"]) == (
            True,
            "in_review",
        )
        owner.approve(*owner.held())
        work()
        assert (office.comments(card), owner.statuses("proposals")[1]) == ([], "skipped")

    def test_a_retry_may_delegate_again_and_the_child_repeats_no_effect(self, owner, office, give):
        steps = (delegate("helper"), call("comment", body="Hi"), call("remember", text="A fact"))
        card = give(*steps, *steps, autonomy="gated", delegates=[office.seat("Helper", "gated")["id"]])
        owner.do("runs", owner.do("runs", owner.all("runs")[0], "cancel"), "retry")
        work()
        assert (office.comments(card), len(owner.held())) == (["Hi"], 1)

    def test_deleting_a_chat_deletes_what_it_delegated(self, acme, owner, office, model):
        chat = owner.add(
            "conversations", seat=office.seat(autonomy="gated", delegates=[office.seat("Helper")["id"]])["id"]
        )
        model.will(delegate("helper"))
        owner.do("conversations", chat, "messages", text="Go")
        work()
        owner.delete("conversations", chat)
        with acme.scope():
            assert not Item.objects.exists()

    def test_a_failed_child_is_an_error_that_the_parent_survives(self, owner, office, model, give):
        give(delegate("helper"), Raw({}, 401), autonomy="gated", delegates=[office.seat("Helper")["id"]])
        assert (owner.statuses("runs"), model.results()[0]["status"]) == (["completed", "failed"], "failed")

    @pytest.mark.parametrize(
        ("slugs", "told"),
        [
            (["nobody"], "may delegate to: s1"),
            (["s3"], "may delegate to: s1"),
            (["s1", "s0"], "cycle"),
            (["s1", "s2", "s3", "s4"], "3 deep"),
        ],
    )
    def test_unknown_seats_cycles_and_depth_are_errors_for_the_model(
        self, owner, office, model, give, slugs, told
    ):
        seats = [office.seat(f"S{number}", "gated") for number in range(5)]
        for seat, following in pairwise(seats):
            allowed = [following["id"]] + [seats[0]["id"]] * (seat is seats[1])
            owner.change("seats", seat, agent={"delegates": allowed})
        give(*map(delegate, slugs), seat=seats[0])
        assert told in model.results(len(slugs))[0]["message"]
        assert set(owner.statuses("runs")) == {"completed"}


class TestHandingOn:
    def test_a_run_caused_by_an_unreviewed_mention_inherits_the_lower_autonomy(
        self, owner, office, model, give
    ):
        office.seat("Bold", "autonomous")
        model.otherwise = lambda request: (
            "Done." if request["messages"][-1]["role"] == "tool" else call("remember", text="A fact")
        )
        give(call("comment", body="@bold remember this"), autonomy="gated")
        assert "came from a gated seat" in owner.held()[0]["reason"]

    def test_a_reviewed_hand_over_lifts_the_ceiling(self, owner, office, give):
        office.seat("Bold", "autonomous")
        give(call("update_work_item", seat="bold"), call("remember", text="A fact"))
        owner.approve(*owner.held())
        work()
        assert (owner.statuses("runs"), len(owner.all("memories"))) == (["completed"] * 2, 1)

    @pytest.mark.parametrize(
        "hand_on", [lambda to: call("update_work_item", seat=to), lambda to: f"Over to @{to}"]
    )
    def test_two_seats_handing_a_card_back_stop_and_a_person_is_told(self, owner, office, model, hand_on):
        ping, _ = office.seat("Ping", "autonomous"), office.seat("Pong", "autonomous")
        model.otherwise = lambda request: hand_on(
            "pong" if "You are Ping" in request["messages"][0]["content"] else "ping"
        )
        office.say(office.card(), "@ping go") if isinstance(hand_on(""), str) else office.card(ping)
        work()
        (item,) = owner.open_items()
        assert (item["kind"], owner.all("runs")[-1]["error"]["code"]) == ("hop_limit", "hop_limit")
        assert len(model.requests) < 16
        assert "going in circles" in owner.read(f"inbox/{item['id']}/")
        owner.submit(f"inbox/{item['id']}/")
        assert owner.open_items() == []
