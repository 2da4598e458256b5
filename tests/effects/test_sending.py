"""Outside actions: sent once, with a start record and a receipt."""

import gzip
import hashlib
import json
import tracemalloc
from functools import partial

import pytest
from django.utils import timezone

from teamup.ground.models import Job
from tests.support.api import Office
from tests.support.cast import Company, whole_database, work
from tests.support.installation import free_port
from tests.support.model import Raw, call
from tests.support.receiver import ACTIONS, CRM, HANG_UP, SECRET, Then, connect_crm

SEND = partial(call, "crm__send", text="Hello")


def journal_of(api, run):
    lines = map(json.loads, b"".join(api.send("GET", "journal/export/").streaming_content).splitlines())
    return [line for line in lines if line.get("chain") == f"run:{run['id']}"]


def test_an_approved_action_is_sent_once_between_its_start_and_its_receipt(act, owner, model, receiver):
    card = act(SEND(), autonomy="supervised")
    assert receiver.received == []
    proposal = owner.held()[0]
    owner.approve(proposal)
    work()
    (request,) = receiver.received
    assert (request.method, request.path, request.json) == ("POST", "/messages", {"text": "Hello"})
    assert request.headers["Authorization"] == f"Bearer {SECRET}"
    assert request.headers["Idempotency-Key"] == proposal["id"]
    assert model.results()[0]["result"] == {"status": 200, "body": {"id": "RECEIPT-7"}}
    run = owner.run_of(card)
    start, finish = (line["content"] for line in journal_of(owner, run) if line["code"].startswith("effect."))
    assert (start["method"], start["url"]) == ("POST", f"{receiver.url}/messages")
    assert (start["request_hash"], start["request_size"]) == (
        hashlib.sha256(request.body).hexdigest(),
        len(request.body),
    )
    assert (finish["status"], finish["response_hash"]) == (
        200,
        hashlib.sha256(b'{"id": "RECEIPT-7"}').hexdigest(),
    )
    assert run["status"] == "completed"
    assert SECRET not in whole_database()


@pytest.mark.parametrize(
    ("auth", "header", "value"),
    [
        ({"auth": "api_key"}, "X-API-Key", SECRET),
        ({"auth": "api_key", "header": "X-Token"}, "X-Token", SECRET),
        (
            {"auth": "basic", "username": "ann", "secret": "pässword"},
            "Authorization",
            "Basic YW5uOnDDpHNzd29yZA==",
        ),
    ],
)
def test_each_way_of_signing_in_and_no_echo_of_it_is_kept(give, owner, model, receiver, auth, header, value):
    connect_crm(owner, receiver, **auth)
    receiver.will(Then(lambda handler: Raw({"you sent": [handler.headers[header]]}).send(handler)))
    give(SEND(), autonomy="autonomous", actions=CRM)
    assert receiver.received[0].headers[header] == value
    assert "[secret removed]" in model.text()
    assert value.split()[-1] not in model.text() + whole_database()


@pytest.mark.parametrize("value", ["..", "../admin", "a/../../b", "%2e%2e", "..;", ".", "", "a\\..\\b"])
def test_an_argument_cannot_climb_the_path(act, model, receiver, value):
    act(call("crm__look", id=value))
    assert receiver.received == []
    assert "part of the path" in model.results()[0]["message"]


def test_arguments_are_encoded_where_they_belong(act, receiver):
    act(call("crm__look", id="//evil.example/a?b#c@d é", tags=["x&y", "z"], all=True))
    assert (
        receiver.received[0].path
        == "/people/%2F%2Fevil.example%2Fa%3Fb%23c%40d%20%C3%A9?tags=x%26y&tags=z&all=true"
    )


def test_a_refusal_goes_to_the_model_and_back_to_its_reviewer(act, owner, model, receiver):
    receiver.will(Raw({"error": "No such list"}, 422))
    card = act(SEND(), autonomy="supervised")
    failed = owner.approve(owner.held()[0])
    work()
    assert model.results()[0]["result"]["body"] == {"error": "No such list"}
    assert owner.run_of(card)["status"] == "completed"
    (item,) = owner.open_items()
    assert "Try again" in owner.read(f"inbox/{item['id']}/")
    owner.submit(f"inbox/{item['id']}/", retry="")
    work()
    assert owner.statuses("proposals") == ["failed", "executed"]
    assert owner.refused(409, "POST", f"proposals/{failed['id']}/retry/")["code"] == "already_decided"
    assert len(receiver.received) == 2


def test_the_agent_and_the_reviewer_cannot_both_try_again(act, owner, receiver):
    receiver.will(Raw(status=400))
    act(SEND(), SEND(), autonomy="supervised")
    failed = owner.approve(owner.held()[0])
    work()
    assert [item["kind"] for item in owner.open_items()] == ["proposal"]
    owner.refused(409, "POST", f"proposals/{failed['id']}/retry/")


@pytest.mark.parametrize(
    "limit", [Raw(status=429, headers={"Retry-After": "90"}), Raw(status=403, headers={"Retry-After": "90"})]
)
def test_a_rate_limit_is_rescheduled_under_the_same_approval(act, owner, receiver, limit):
    receiver.will(limit)
    act(SEND(), autonomy="supervised")
    owner.approve(owner.held()[0])
    work(skip_waits=False)
    assert (Job.objects.get(kind="proposals.send").due_at - timezone.now()).total_seconds() > 60
    work()
    assert owner.statuses("proposals") == ["executed"]
    assert len({request.headers["Idempotency-Key"] for request in receiver.received}) == 1
    assert len(owner.all("inbox-items")) == 1


def test_a_dead_service_opens_the_breaker_and_its_calls_fail_as_known(give, owner, model, receiver):
    connector = connect_crm(owner, receiver, url=f"http://127.0.0.1:{free_port()}")
    cards = [give(SEND(), autonomy="autonomous", actions=CRM) for _ in range(2)]
    first, second = owner.all("proposals")
    assert (len(first["dispatches"]), len(second["dispatches"])) == (5, 0)
    assert owner.get("connectors", connector)["is_failing"]
    assert [owner.run_of(card)["status"] for card in cards] == ["completed"] * 2
    assert "Nothing was changed" in model.results()[0]["message"]


@pytest.mark.parametrize("reply", [Raw(status=500), HANG_UP])
def test_any_failure_of_a_read_is_known(act, owner, model, receiver, reply):
    receiver.will(reply)
    card = act(call("crm__look", id=1))
    assert (owner.run_of(card)["status"], model.results()[0]["status"]) == ("completed", "failed")


def test_an_address_that_is_not_allowed_is_refused(act, settings, model, receiver):
    settings.TEAMUP_EGRESS_ALLOW = [f"127.0.0.1:{model.server_port}"]
    act(SEND())
    assert "no operator has allowed it" in model.results()[0]["message"]
    assert receiver.received == []


def test_every_kind_of_action_stays_unsent_when_rejected(give, owner, receiver, crm):
    owner.add("connectors", name="hub", kind="github", url=receiver.url, secret="t", repositories=["a/b"])
    owner.add("connectors", name="chat", kind="slack", url=f"{receiver.url}/hook")
    owner.add(
        "connectors",
        name="mail",
        kind="email",
        url=receiver.url.replace("http", "smtp"),
        sender="a@acme.example",
    )
    calls = [
        SEND(),
        call("crm__erase", id=1),
        call("hub__create_issue", repository="a/b", title="Bug"),
        call("hub__comment", repository="a/b", number=1, body="Seen"),
        call("hub__close_issue", repository="a/b", number=1),
        call("chat__post_message", text="Hi"),
        call("mail__send", to=["b@acme.example"], subject="Hi", body="Hello"),
    ]
    give(calls, actions=[one["function"]["name"] for one in calls])
    assert len(owner.held()) == len(calls)
    for item, proposal in zip(owner.open_items(), owner.held(), strict=True):
        assert "Approve" in owner.read(f"inbox/{item['id']}/")
        owner.reject(proposal)
    work()
    assert receiver.received == []
    assert all(proposal["dispatches"] == [] for proposal in owner.all("proposals"))


@pytest.mark.parametrize("when", ["before the approval", "after the approval"])
@pytest.mark.parametrize(
    ("change", "status"),
    [("take the action", "denied"), ("stop", "approved"), ("switch off", "denied"), ("cancel", "withdrawn")],
)
def test_the_gate_is_asked_again_as_the_effect_starts(act, owner, crm, receiver, change, status, when):
    card = act(SEND(), autonomy="supervised")
    proposal = owner.held()[0]
    if when == "after the approval":
        owner.approve(proposal)
    {
        "take the action": lambda: owner.change("seats", {"id": card["seat"]}, agent={"actions": []}),
        "stop": lambda: owner.add("stops", seat=card["seat"]),
        "switch off": lambda: owner.change(
            "connectors", crm, actions=[{"name": "send", "is_enabled": False}]
        ),
        "cancel": lambda: owner.do("runs", owner.run_of(card), "cancel"),
    }[change]()
    owner.send("POST", f"proposals/{proposal['id']}/approve/", {"fingerprint": proposal["fingerprint"]})
    work()
    assert (owner.get("proposals", proposal)["status"], receiver.received) == (status, [])


@pytest.mark.parametrize("scope", ["seat", "team", None])
def test_a_stop_loses_nothing(act, office, owner, model, receiver, scope):
    first = act(SEND(), autonomy="supervised")
    stop = owner.add("stops", **({scope: first[scope]} if scope else {}))
    owner.approve(owner.held()[0])
    second = office.card({"id": first["seat"]})
    work()
    assert (len(model.requests), receiver.received) == (1, [])
    assert "Nothing starts there" in owner.read("inbox/")
    owner.delete("stops", stop)
    model.otherwise = lambda asked: "Done." if len(asked["messages"]) > 2 else call("crm__look", id=1)
    work()
    assert sorted(request.method for request in receiver.received) == ["GET", "POST"]
    assert [owner.run_of(card)["status"] for card in (first, second)] == ["completed", "completed"]


@pytest.mark.parametrize("change", ["url", "secret", "path"])
def test_a_changed_destination_needs_a_new_review(act, owner, crm, receiver, change):
    act(SEND(), autonomy="supervised")
    seen = owner.held()[0]
    changes = {
        "url": {"url": f"{receiver.url}/v2"},
        "secret": {"secret": "another"},
        "path": {"actions": [{"name": "send", "path": "/all"}]},
    }
    owner.change("connectors", crm, **changes[change])
    again = owner.approve(seen)
    work()
    assert (again["status"], receiver.received) == ("held", [])
    owner.refused(409, "POST", f"proposals/{seen['id']}/approve/", {"fingerprint": seen["fingerprint"]})
    owner.approve(again)
    work()
    assert len(receiver.received) == 1


def test_two_organizations_with_the_same_names_share_nothing(db, model, receiver):
    for slug in ("acme", "globex"):
        office = Office(api := Company(slug).owner, model)
        connect_crm(
            api, receiver, secret=f"key-{slug}", actions=[ACTIONS[0] | {"description": f"tool-{slug}"}]
        )
        office.skill("spec", f"skill-{slug}")
        api.add("memories", team=office.team["id"], text=f"Export memory-{slug}")
        model.will(SEND(), "Done.")
        office.card(office.seat(autonomy="autonomous", skills=["spec"], actions=["crm__send"]))
        work()
    for slug, other, asked, sent in zip(
        ("acme", "globex"), ("globex", "acme"), model.requests[1::2], receiver.received, strict=True
    ):
        everything = json.dumps(asked) + str(sent.headers)
        assert all(f"{kind}-{slug}" in everything for kind in ("key", "tool", "skill", "memory"))
        assert other not in everything


def endless(handler):
    Raw(headers={"Content-Type": "text/plain"}).send(handler)
    while True:
        handler.wfile.write(b"more " * 10_000)


@pytest.mark.parametrize(
    ("reply", "start"),
    [
        (
            Raw("Grüße €".encode("cp1252"), headers={"Content-Type": "text/plain; charset=ISO-8859-1"}),
            "Grüße €",
        ),
        (
            Raw("日本語".encode("shift_jis"), headers={"Content-Type": "text/plain; charset=Shift_JIS"}),
            "日本語",
        ),
        (
            Raw('<meta charset="koi8-r">Да'.encode("koi8-r"), headers={"Content-Type": "text/html"}),
            '<meta charset="koi8-r">Да',
        ),
        (Raw("Grüße".encode("utf-16"), headers={"Content-Type": "text/plain"}), "Grüße"),
        (Raw("Grüße", headers={"Content-Type": "text/plain; charset=hex"}), "Grüße"),
        (Raw(b"\x89PNG\0\0", headers={"Content-Type": "image/png"}), "[6 bytes of image/png"),
        (Raw(bytes(range(256))), "[256 bytes of application/json"),
        (Raw('{"n": 1e999, "t": "\\u0000"}'), '{"n": 1e999'),
        (Raw("[" * 100_000), "[[["),
        (Raw(gzip.compress(b"a" * 100_000_000), headers={"Content-Encoding": "gzip"}), "aaa"),
        (Then(endless), "more more"),
    ],
)
def test_any_reply_is_decoded_or_cut_in_bounded_memory(act, owner, receiver, reply, start):
    receiver.will(reply)
    act(SEND(), autonomy="supervised")
    proposal = owner.approve(owner.held()[0])
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    body = owner.get("proposals", proposal)["result"]["body"]
    assert body.startswith(start)
    assert len(body) <= 50_000
    assert peak < 30_000_000


def test_a_later_run_that_proposes_the_same_closes_the_old_failure(act, office, owner, model, receiver):
    receiver.will(Raw(status=400))
    card = act(SEND(), autonomy="supervised")
    failed = owner.approve(owner.held()[0])
    work()
    model.will(SEND())
    office.say(card, "@writer once more")
    work()
    owner.refused(409, "POST", f"proposals/{failed['id']}/retry/")


def test_a_key_in_the_query_is_sent_and_never_stored(give, owner, receiver):
    assert (
        "url"
        in owner.refused(
            400, "POST", "connectors/", {"name": "a", "kind": "http", "url": f"{receiver.url}?key=1"}
        )["fields"]
    )
    connect_crm(owner, receiver, auth="api_key", header="?key")
    give(call("crm__look", id=1, key="mine"), actions=CRM)
    assert receiver.received[0].path == f"/people/1?key={SECRET}"
    assert SECRET not in whole_database()
