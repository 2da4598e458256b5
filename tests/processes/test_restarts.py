from tests.support.api import Office, eventually
from tests.support.model import Raw, Stall, call


def test_everything_that_waits_survives_a_restart_of_every_process(install, model, other_model):
    installation = install(TEAMUP_LEASE_SECONDS="2").serve()
    api = installation.organization()
    office = Office(api, model)
    model.will("# Spec\nText", [call("ask_person", question="Which?"), call("comment", body="Hi")])
    card = office.card(office.pipeline(office.seat("One", "gated"), office.seat("Two")))
    eventually(api.held)
    other_model.will(Raw({}, 429, {"Retry-After": "3"}))
    limited = office.card(office.seat("Three", "gated", model_connection=office.connect(other_model)["id"]))
    eventually(lambda: api.run_of(limited)["latency_ms"])

    installation.restart()
    api.approve(*api.held())
    api.do("questions", *api.all("questions"), "answer", answer="MARKER")
    api.until(api.all("runs")[0], "completed")
    api.until(api.run_of(limited), "completed")
    assert (office.comments(card), len(api.all("inbox-items"))) == (["Hi"], 2)
    assert (len(model.requests), "MARKER" in model.text()) == (3, True)


def test_a_saved_reply_is_not_asked_for_again_and_a_cancel_outlives_its_worker(install, model, other_model):
    installation = install(TEAMUP_LEASE_SECONDS="2").serve()
    api, stalls = installation.organization(), (Stall(), Stall())
    office = Office(api, model)
    model.will(call("comment", body="Hi"), stalls[0])
    other_model.will(stalls[1])
    card = office.card(office.seat(autonomy="gated"))
    other = office.card(office.seat("Other", model_connection=office.connect(other_model)["id"]))
    eventually(lambda: all(stall.reached.is_set() for stall in stalls))
    api.do("runs", api.run_of(other), "cancel")

    installation.restart()
    api.until(api.run_of(card), "completed")
    api.until(api.run_of(other), "cancelled")
    assert (office.comments(card), model.requests[2], len(other_model.requests)) == (
        ["Hi"],
        model.requests[1],
        1,
    )
