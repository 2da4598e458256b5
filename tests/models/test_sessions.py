"""A conversation that the provider keeps."""

import re

import pytest
from django.utils import timezone

from assembler.providers.models import SessionDeletion
from teamup.ground.actors import Actor
from teamup.ground.models import Job, Organization, User
from teamup.ground.tenancy import tenant_scope
from teamup.members.changes import delete_organization
from tests.support.api import KEY
from tests.support.cast import PASSWORD, whole_database, work
from tests.support.model import Raw, Say, call


@pytest.fixture
def server(use, agents_api):
    use("openai_agents", agents_api)
    return agents_api


@pytest.fixture
def chat(owner, office, server):
    made = owner.add("conversations", seat=office.seat()["id"])
    talk(owner, made, "FIRST")
    return made


def talk(owner, chat, text):
    run = owner.do("conversations", chat, "messages", text=text)
    work()
    return owner.get("runs", run)


def test_calls_pass_the_gate_and_only_news_is_sent(owner, server, chat):
    server.will(Say("Let me.", [call("search_board"), call("remember", text="A fact")]), "Noted.")
    run = talk(owner, chat, "SECOND")
    assert (run["status"], owner.all("memories")) == ("waiting", [])
    owner.approve(*owner.held())
    work()
    assert (owner.get("runs", run)["output"], len(owner.all("memories"))) == ("Noted.", 1)
    (created,) = server.created
    assert ({tool["type"] for tool in created["agent"]["tools"]}, created["environment"]) == (
        {"function"},
        {"type": "none"},
    )
    assert [event["type"].rpartition(".")[2] for event in server.inputs] == [
        "message",
        "tool_result",
        "tool_result",
    ]
    assert [charge["is_estimate"] for charge in owner.all("charges")] == [False, True, False]


def test_an_uncertain_create_is_adopted(owner, office, server, give):
    server.loses_next_create = True
    assert (owner.run_of(give())["output"], len(server.created)) == ("Done.", 1)


def test_input_that_arrived_is_not_sent_again_after_a_disconnect(owner, server, chat):
    server.faults["read"].append(Raw({}, 503))
    assert (talk(owner, chat, "SECOND")["status"], len(server.inputs)) == ("completed", 1)


def test_a_stray_404_releases_nothing(owner, server, chat):
    server.faults["events"].append(Raw({}, 404))
    assert (talk(owner, chat, "SECOND")["status"], len(server.created)) == ("completed", 1)


def test_after_a_confirmed_404_the_next_message_opens_a_seeded_session(owner, server, chat):
    server.sessions.clear()
    assert talk(owner, chat, "SECOND")["error"]["code"] == "provider_session_unavailable"
    assert talk(owner, chat, "THIRD")["status"] == "completed"
    assert re.search("FIRST.*Done.*SECOND.*THIRD", server.created[1]["input"], re.DOTALL)


def test_a_404_on_create_is_a_misconfiguration(owner, server, give):
    server.faults["create"].append(Raw({}, 404))
    assert (owner.run_of(give())["error"]["code"], server.paths) == ("provider_misconfigured", ["create"])


@pytest.mark.parametrize(
    ("fault", "status"), [("server_overloaded", "completed"), ("credit_balance_exhausted", "failed")]
)
def test_a_failed_turn_is_classified_and_its_session_replaced(owner, server, chat, fault, status):
    server.will(Say(finish=fault))
    assert (talk(owner, chat, "SECOND")["status"], "sess_1" in server.sessions) == (status, False)


def test_a_test_call_leaves_no_session(owner, office, server):
    assert owner.do("model-connections", office.connection, "test")["ok"]
    work()
    assert (len(server.created), server.sessions) == (1, {})


def delete_the_organization(office, chat):
    with tenant_scope(Organization.objects.get()):
        delete_organization(actor=Actor.operator())


@pytest.mark.parametrize(
    "drop",
    [
        lambda office, chat: office.api.delete("conversations", chat),
        lambda office, chat: office.api.delete("seats", {"id": chat["seat"]}),
        lambda office, chat: office.api.delete("model-connections", office.connection),
        lambda office, chat: office.api.change(
            "model-connections",
            office.connection,
            provider="vllm",
            base_url="http://127.0.0.1:1",
            api_key="other",
        ),
        lambda office, chat: office.api.change(
            "seats",
            {"id": chat["seat"]},
            agent={"model_connection": office.api.all("model-connections")[0]["id"]},
        ),
        delete_the_organization,
    ],
)
def test_whatever_drops_a_session_deletes_it_with_the_key_that_it_had(office, server, chat, drop):
    drop(office, chat)
    assert (SessionDeletion.objects.count(), len(server.sessions)) == (1, 1)
    work()
    assert (server.sessions, server.headers[-1]["Authorization"], SessionDeletion.objects.count()) == (
        {},
        f"Bearer {KEY}",
        0,
    )


class HangUp:
    def send(self, handler):
        """The connection closes with no reply."""


def test_a_failed_deletion_keeps_a_code_and_is_tried_again(owner, server, chat, client):
    client.force_login(User.objects.create_superuser("operator@host.example", PASSWORD))
    owner.delete("conversations", chat)
    codes = {
        401: "provider_auth_failed",
        403: "provider_access_denied",
        429: "provider_rate_limited",
        502: "provider_unavailable",
        400: "provider_rejected",
        0: "network_error",
    }
    for status, code in codes.items():
        server.faults["delete"].append(Raw({"error": KEY}, status) if status else HangUp())
        Job.objects.update(due_at=timezone.now())
        work(skip_waits=False)
        assert code in client.get("/admin/assembler/sessiondeletion/").text
    assert KEY not in whole_database()
    server.sessions.clear()
    work()
    assert not SessionDeletion.objects.exists()


def test_an_id_that_climbs_the_path_is_never_sent(server, give):
    server.ids = iter(["../x"])
    give()
    (stuck,) = SessionDeletion.objects.all()
    assert (stuck.error_code, server.paths, Job.objects.count()) == (
        "invalid_provider_session_id",
        ["create"],
        0,
    )
