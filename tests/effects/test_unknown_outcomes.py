import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from teamup.ground.models import Job
from tests.effects.test_sending import SEND, journal_of
from tests.support.cast import work, working
from tests.support.model import Raw, Say, Stall, call
from tests.support.receiver import ACTIONS, CRM, HANG_UP, Then

CUT_SHORT = {"Content-Length": "100"}


def reconcile(api, outcome="happened"):
    return api.do(
        "proposals",
        api.all("proposals", status="unconfirmed")[0],
        "reconcile",
        outcome=outcome,
        note="I saw LOG-42.",
    )


@pytest.mark.parametrize(
    "reply",
    [
        Raw(status=500),
        Raw(status=302, headers={"Location": "/elsewhere"}),
        Raw("{", headers=CUT_SHORT),
        Raw("{", 400, CUT_SHORT),
        HANG_UP,
        Then(lambda handler: handler.rfile.read(1)),
    ],
    ids=["5xx", "redirect", "half a success", "half a refusal", "no reply", "timeout"],
)
def test_without_a_trustworthy_finish_the_run_ends_unconfirmed(act, owner, crm, model, receiver, reply):
    owner.change("connectors", crm, timeout_seconds=1)
    receiver.will(reply)
    card = act(Say("Sending.", [SEND(), call("crm__send", text="Next"), call("comment", body="Sent!")]))
    run = owner.run_of(card)
    assert (run["status"], run["output"], run["error"]["code"]) == ("unconfirmed", "", "effect_unconfirmed")
    assert (len(model.requests), len(receiver.received)) == (1, 1)
    assert owner.statuses("proposals") == ["unconfirmed", "skipped", "skipped"]
    assert journal_of(owner, run)[-1]["code"] == "run.unconfirmed"
    (item,) = owner.open_items()
    page = owner.read(f"inbox/{item['id']}/")
    assert all(
        words in page for words in ("Outcome unknown", "Where to look", f"{receiver.url}/messages", "Hello")
    )


def test_a_receipt_that_cannot_be_written_leaves_a_success_unconfirmed(act, owner, receiver, errors_logged):
    def refuse_the_finish(execute, sql, *rest):
        if sql.startswith('UPDATE "governance_dispatch"'):
            raise OperationalError("The disk is full.")
        return execute(sql, *rest)

    with connection.execute_wrapper(refuse_the_finish):
        card = act(SEND())
    errors_logged.clear()
    assert (owner.run_of(card)["status"], len(receiver.received)) == ("unconfirmed", 1)


def test_nothing_starts_on_the_card_until_a_person_has_looked(act, office, owner, model, receiver):
    receiver.will(HANG_UP)
    card = act(SEND())
    run = owner.run_of(card)
    for path, body in ((f"runs/{run['id']}/retry/", {}), ("runs/", {"work_item": card["id"]})):
        assert owner.refused(409, "POST", path, body)["code"] == "needs_reconciliation"
    office.say(card, "@writer is it sent?")
    other = office.seat("Other")
    for seat in (other["id"], card["seat"]):
        owner.change("work-items", card, seat=seat)
    assert "Reconcile it" in owner.read(f"runs/{run['id']}/")
    proposal = owner.all("proposals")[0]
    assert (
        "note"
        in owner.refused(400, "POST", f"proposals/{proposal['id']}/reconcile/", {"outcome": "happened"})[
            "fields"
        ]
    )
    assert reconcile(owner)["status"] == "reconciled"
    work()
    assert (len(owner.all("runs")), len(model.requests), owner.open_items()) == (1, 1, [])
    owner.refused(
        409, "POST", f"proposals/{proposal['id']}/reconcile/", {"outcome": "happened", "note": "Again"}
    )
    assert journal_of(owner, run)[-1]["code"] == "run.unconfirmed"
    assert "LOG-42" in owner.all("journal", action="proposal.reconciled")[0]["sentence"]


@pytest.mark.parametrize(("outcome", "requests"), [("happened", 1), ("did_not_happen", 2)])
def test_continuing_tells_the_model_the_finding(act, owner, model, receiver, outcome, requests):
    receiver.will(HANG_UP)
    card = act(SEND(), SEND())
    path = f"inbox/{owner.open_items()[0]['id']}/"
    assert "Continue" in owner.submit(path, outcome=outcome, note="I saw LOG-42.").text
    owner.submit(f"runs/{owner.run_of(card)['id']}/retry/")
    work()
    assert "LOG-42" in model.text(1)
    assert (owner.run_of(card)["status"], len(receiver.received)) == ("completed", requests)


def test_a_chat_is_closed_until_it_is_reconciled(office, owner, model, crm, receiver):
    receiver.will(HANG_UP)
    model.will(SEND())
    slug = office.seat(autonomy="autonomous", actions=CRM)["slug"]
    first = owner.expect("POST", "openai/responses", {"model": slug, "input": "Send it", "background": True})
    work()
    assert owner.expect("GET", f"openai/responses/{first['id']}")["status"] == "failed"
    following = {"model": slug, "input": "Well?", "background": True, "previous_response_id": first["id"]}
    assert owner.refused(400, "POST", "openai/responses", following)["code"] == "needs_reconciliation"
    reconcile(owner)
    owner.expect("POST", "openai/responses", following)
    work()
    assert "LOG-42" in model.text()


def test_an_unconfirmed_child_stops_its_parent(give, office, owner, model, crm, receiver):
    receiver.will(HANG_UP)
    helpers = [office.seat(name, "autonomous", actions=CRM)["id"] for name in ("First", "Second")]
    tasks = [call("delegate", agent=slug, task="Send it") for slug in ("first", "second")]
    give(tasks, SEND(), autonomy="autonomous", delegates=helpers)
    assert owner.statuses("runs") == ["unconfirmed", "unconfirmed"]
    second = owner.all("proposals", action="delegate")[1]
    assert (second["status"], second["error"][:11]) == ("skipped", "Not started")
    assert (len(model.requests), len(owner.open_items())) == (2, 1)


def test_an_unconfirmed_step_stops_its_pipeline_which_goes_on_from_there(
    give, office, owner, model, crm, receiver
):
    receiver.will(HANG_UP)
    give(
        SEND(),
        seat=office.pipeline(
            office.seat("First", "autonomous", actions=CRM), office.seat("Second", "autonomous")
        ),
    )
    assert owner.statuses("runs") == ["unconfirmed", "unconfirmed"]
    reconcile(owner)
    owner.do("runs", owner.all("runs")[0], "retry")
    work()
    assert owner.statuses("runs")[2:] == ["completed"] * 3
    assert len(receiver.received) == 1


@pytest.mark.parametrize(("second", "status"), [(Raw({}), "executed"), (Raw(status=409), "unconfirmed")])
def test_an_action_that_is_safe_to_repeat_is_repeated_under_its_key(
    act, owner, crm, receiver, second, status
):
    owner.change("connectors", crm, actions=[ACTIONS[0] | {"is_repeatable": True}, *ACTIONS[1:]])
    receiver.will(HANG_UP, second)
    act(SEND())
    (proposal,) = owner.all("proposals")
    assert [request.headers["Idempotency-Key"] for request in receiver.received] == [proposal["id"]] * 2
    assert proposal["status"] == status


def test_cancelling_between_repeats_does_not_hide_the_doubt(office, owner, model, crm, receiver):
    owner.change("connectors", crm, actions=[ACTIONS[0] | {"is_repeatable": True}])
    receiver.will(Raw(status=503, headers={"Retry-After": "60"}))
    model.will(SEND())
    card = office.card(office.seat(autonomy="autonomous", actions=["crm__send"]))
    work(skip_waits=False)
    assert owner.do("runs", owner.run_of(card), "cancel")["status"] == "unconfirmed"


class InFlight(Stall):
    def send(self, handler):
        self.reached.set()
        self.release.wait(120)
        self.then.send(handler)


@pytest.fixture
def in_flight(committed, office, model, crm, receiver):
    def start(reply):
        receiver.will(stall := InFlight(reply))
        model.will(SEND())
        office.card(office.seat(autonomy="autonomous", actions=CRM))
        return working(stall)

    return start


@pytest.mark.parametrize(
    ("reply", "ends"), [(Raw({}), ("cancelled", "executed")), (HANG_UP, ("unconfirmed", "unconfirmed"))]
)
def test_a_cancelled_run_waits_for_what_has_left(in_flight, owner, model, reply, ends):
    with in_flight(reply):
        assert owner.do("runs", owner.all("runs")[0], "cancel")["status"] == "waiting"
    assert (*owner.statuses("runs"), *owner.statuses("proposals")) == ends
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("reply", "finding", "status"),
    [
        (Raw({}), "did_not_happen", "unconfirmed"),
        (Raw({}), "happened", "reconciled"),
        (Raw(status=400), "happened", "unconfirmed"),
        (Raw(status=500), "did_not_happen", "reconciled"),
    ],
)
def test_a_late_finish_is_recorded_and_reopens_what_it_contradicts(
    in_flight, owner, receiver, reply, finding, status
):
    with in_flight(reply):
        Job.objects.update(due_at=timezone.now())
        work()
        reconcile(owner, finding)
    (proposal,) = owner.all("proposals")
    assert (proposal["status"], proposal["dispatches"][0]["is_late"]) == (status, True)
    assert len(owner.open_items()) == (status == "unconfirmed")
    assert owner.all("journal", action="effect.finished")[0]["chain"].startswith("organization:")
    assert len(receiver.received) == 1
    check = owner.add("verifications")
    work()
    assert owner.get("verifications", check)["problem"] == ""


def test_a_new_secret_does_not_make_a_repeat_a_new_call(act, owner, crm, receiver):
    receiver.will(HANG_UP)
    card = act(SEND(), SEND())
    reconcile(owner)
    owner.change("connectors", crm, secret="rotated")
    owner.do("runs", owner.run_of(card), "retry")
    work()
    assert len(receiver.received) == 1


def test_a_late_success_is_shown_before_a_finding_against_it_stands(in_flight, owner):
    with in_flight(Raw({})):
        Job.objects.update(due_at=timezone.now())
        work()
    assert [reconcile(owner, "did_not_happen")["status"] for _ in range(2)] == ["unconfirmed", "reconciled"]


def test_a_reopened_finding_stops_the_resend_that_was_built_on_it(in_flight, owner, model, receiver):
    with in_flight(Raw({})):
        Job.objects.update(due_at=timezone.now())
        work()
        reconcile(owner, "did_not_happen")
        owner.change("seats", owner.all("seats")[0], autonomy="supervised")
        model.will(SEND())
        owner.do("runs", owner.all("runs")[0], "retry")
        work()
    assert owner.approve(owner.held()[0])["status"] == "denied"
    assert len(receiver.received) == 1
