from collections import deque
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
from django.db import IntegrityError, connection, transaction

from assembler.conversations import store
from assembler.conversations.models import Conversation, Item
from teamup.ground.errors import Invalid
from tests.support.api import Api
from tests.support.cast import work
from tests.support.model import Raw, Say, call


@pytest.fixture
def chat(owner, office):
    return owner.add("conversations", seat=office.seat()["id"])


def said(text, role="user"):
    return {"role": role, "text": text}


def talk(owner, chat, text):
    run = owner.do("conversations", chat, "messages", text=text)
    work()
    return owner.get("runs", run)


class TestStore:
    def test_items_are_numbered_from_zero_and_read_with_their_revision(self, owner, chat):
        owner.do(
            "conversations", chat, "append", revision=0, items=[said("a"), said("b")], state={"x": 1, "y": 2}
        )
        owner.do("conversations", chat, "append", revision=1, items=[said("c")], state={"y": None})
        snapshot = owner.snapshot(chat)
        assert [(item["number"], item["data"]["text"]) for item in snapshot["items"]] == list(
            enumerate("abc")
        )
        assert (snapshot["revision"], snapshot["state"]) == (2, {"x": 1})

    def test_only_a_key_asks_for_get_or_create(self, owner, chat):
        first, again = (
            owner.add("conversations", seat=chat["seat"], key="ticket-7", state={"n": n}) for n in (1, 2)
        )
        assert (again["id"], again["state"]) == (first["id"], {"n": 1})
        owner.refused(404, "GET", f"conversations/{uuid4()}/snapshot/")

    @pytest.mark.parametrize(
        ("fields", "status", "code"),
        [
            ({}, 400, "invalid"),
            ({"revision": 0}, 409, "conversation_locked"),
            ({"revision": 1, "state": {"x": "y" * 100_000}}, 400, "invalid"),
        ],
    )
    def test_a_refused_append_writes_neither_items_nor_state(self, owner, chat, fields, status, code):
        owner.do("conversations", chat, "append", revision=0, items=[said("a")])
        before, body = owner.snapshot(chat), {"items": [said("b")], "state": {"x": 1}, **fields}
        assert owner.refused(status, "POST", f"conversations/{chat['id']}/append/", body)["code"] == code
        assert owner.snapshot(chat) == before

    def test_a_lost_race_keeps_its_cause_and_differs_from_other_storage_errors(self, acme, chat):
        with acme.scope():
            winner, loser = Conversation.objects.get(), Conversation.objects.get()
            store.append(winner, [store.message("user", "a")], revision=0)
            with pytest.raises(store.ConversationLocked) as lost:
                store.append(loser, [store.message("user", "b")], revision=0)
            assert (lost.value.__cause__.read, lost.value.__cause__.current) == (0, 1)
            with pytest.raises(Invalid):
                store.append(winner, [store.message("user", "b")], revision=None)
            with pytest.raises(IntegrityError), transaction.atomic():
                store.append(winner, [Item(kind=None, data={})], revision=1, state={"x": 1})
            assert (Item.objects.count(), Conversation.objects.get().state) == (1, {})

    def test_a_turn_appends_only_its_own_items_and_records_how_it_was_asked(self, owner, model, chat):
        model.will(Say("Looking.", [call("search_board")]), "None.", "Yes.")
        talk(owner, chat, "Any cards?")
        talk(owner, chat, "Sure?")
        assert [item["data"].get("role", item["kind"]) for item in owner.snapshot(chat)["items"]] == [
            *("user", "assistant", "call", "result", "assistant", "user", "assistant")
        ]
        turns = owner.all(f"conversations/{chat['id']}/turns")
        assert [turn["previous"] for turn in turns] == [None, turns[0]["id"], turns[1]["id"]]
        sent = model.requests[-1]
        assert (turns[2]["model"], turns[2]["tool_choice"]) == (sent["model"], sent["tool_choice"])
        assert turns[2]["instructions"] == sent["messages"][0]["content"]
        assert turns[2]["tools"] == [tool["function"] for tool in sent["tools"]]


class TestChat:
    def test_the_message_is_saved_before_the_agent_starts_and_sent_once(self, owner, model, chat):
        owner.do("conversations", chat, "messages", text="MARKER")
        assert (owner.snapshot(chat)["items"][0]["data"]["text"], model.requests) == ("MARKER", [])
        work()
        assert (model.text().count("MARKER"), owner.all("proposals")) == (1, [])

    def test_a_retry_does_not_say_the_message_again(self, owner, model, chat):
        model.will(Raw({}, 401))
        owner.do("runs", talk(owner, chat, "MARKER"), "retry")
        work()
        assert (owner.statuses("runs"), model.text().count("MARKER")) == (["failed", "completed"], 1)

    def test_it_passes_the_gate_and_takes_one_run_at_a_time(self, owner, office, model):
        model.will(call("remember", text="A fact"), "Noted.")
        page = owner.submit(f"seats/{office.seat()['id']}/chat/", text="Remember this")
        work()
        (chat,) = owner.all("conversations")
        assert page.redirect_chain[-1][0].endswith(f"{chat['id']}/")
        refused = owner.submit(f"conversations/{chat['id']}/", text="TYPED")
        assert "still at work" in refused.text
        assert "TYPED" in refused.text
        owner.approve(*owner.held())
        work()
        assert "Noted." in owner.read(f"conversations/{chat['id']}/")
        assert len(owner.all("memories")) == 1

    def test_of_messages_sent_at_once_one_starts_a_run(self, committed, owner, chat):
        def send(text):
            try:
                return (
                    Api(owner.slug, owner.token)
                    .send("POST", f"conversations/{chat['id']}/messages/", {"text": text})
                    .status_code
                )
            finally:
                connection.close()

        with ThreadPoolExecutor(4) as pool:
            assert sorted(pool.map(send, "abcd")) == [201, 409, 409, 409]
        assert len(owner.snapshot(chat)["items"]) == 1


class TestMentions:
    def test_one_continues_the_cards_conversation_and_is_answered_in_a_comment(
        self, owner, office, model, give
    ):
        card = give("# Spec\nFirst draft", "It is UTF-8.", autonomy="gated")
        office.say(card, "@writer which encoding?")
        work()
        assert office.comments(card)[-1] == "It is UTF-8."
        assert (model.text().count("which encoding?"), model.text().count("First draft")) == (1, 1)
        assert (len(owner.all("conversations")), owner.get("work-items", card)["status"]) == (1, "done")

    def test_the_answer_is_a_comment_even_after_another_change(self, office, model):
        model.will(call("create_subtasks", titles=["One"]), "It is split.")
        office.seat(autonomy="autonomous")
        office.say(card := office.card(), "@writer split this")
        work()
        assert office.comments(card)[-1] == "It is split."

    def test_those_that_arrive_during_a_run_are_taken_up_afterwards_in_order(
        self, owner, office, model, give
    ):
        card = give(call("remember", text="A fact"), "Done.", "One.", "Two.", autonomy="gated")
        office.say(card, "@writer FIRST")
        office.say(card, "@Writer SECOND")
        work()
        assert (owner.statuses("runs"), len(model.requests)) == (["waiting", "queued", "queued"], 1)
        owner.approve(*owner.held())
        work()
        assert office.comments(card)[2:] == ["One.", "Two."]
        assert [model.text().count(marker) for marker in ("FIRST", "SECOND")] == [1, 1]

    @pytest.mark.parametrize(
        "body", ["mail me@writer.example", "`@writer`", "> @writer said", "@writers", "writer"]
    )
    def test_what_only_looks_like_one_starts_nothing(self, owner, office, body):
        office.seat()
        office.say(office.card(), body)
        assert owner.all("runs") == []


class TestCompaction:
    @staticmethod
    def is_for_a_summary(request):
        return request["messages"][0]["content"].startswith("Summarize")

    @pytest.fixture(autouse=True)
    def summarizes(self, model):
        model.otherwise = lambda request: "GIST" if self.is_for_a_summary(request) else "Fine."

    def test_a_cheaper_models_summary_stands_in_with_an_overlap_and_deletes_nothing(
        self, owner, office, model, other_model
    ):
        cheap = office.connect(other_model)
        seat = office.seat(compact_after_turns=4, compact_overlap=1, summary_connection=cheap["id"])
        chat, other_model.otherwise = owner.add("conversations", seat=seat["id"]), "GIST"
        for number in range(5):
            talk(owner, chat, f"Q{number}?")
        assert [f"Q{number}?" in other_model.text() for number in range(5)] == [True] * 4 + [False]
        assert [f"Q{number}?" in model.text() for number in range(5)] == [False] * 3 + [True] * 2
        assert "GIST" in model.text()
        assert [item["kind"] for item in owner.snapshot(chat)["items"]] == ["message"] * 9 + [
            "summary",
            "message",
        ]

    def test_it_starts_near_the_context_limit(self, owner, office, model):
        small = office.connect(model, context_tokens=4096)
        chat = owner.add("conversations", seat=office.seat(model_connection=small["id"], actions=[])["id"])
        for _ in range(6):
            assert talk(owner, chat, "word " * 500)["warnings"] == []
        assert "GIST" in model.text()
        assert max(len(model.text(number)) for number in range(len(model.requests))) < 3 * 4096

    def test_a_call_is_never_parted_from_its_result_or_its_review(self, owner, model, give):
        turns = deque([call("search_board", query=str(n)), call("comment", body=str(n))] for n in range(7))
        model.otherwise = lambda request: (
            "GIST" if self.is_for_a_summary(request) else turns.popleft() if turns else "Done."
        )
        card = give(compact_after_turns=2, compact_overlap=0)
        while held := owner.held():
            owner.approve(*held)
            work()
        assert (owner.run_of(card)["status"], "GIST" in model.text()) == ("completed", True)
        for request in model.requests:
            calls = [one["id"] for message in request["messages"] for one in message.get("tool_calls", ())]
            assert calls == [
                message["tool_call_id"] for message in request["messages"] if message["role"] == "tool"
            ]

    @pytest.mark.parametrize("failure", [Raw({}, 500), "", Say("Half", finish="length")])
    def test_a_failed_one_never_fails_the_run(self, owner, office, model, failure):
        model.otherwise = lambda request: failure if self.is_for_a_summary(request) else "Fine."
        chat = owner.add("conversations", seat=office.seat(compact_after_turns=2)["id"])
        *_, run = (talk(owner, chat, f"Q{number}?") for number in range(3))
        assert (run["status"], run["warnings"][0]["code"]) == ("completed", "compaction_failed")
        assert "Q0?" in model.text()
