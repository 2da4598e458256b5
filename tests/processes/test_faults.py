"""A real worker dies at each boundary of an outside effect."""

import signal
from pathlib import Path

from teamup import installation
from teamup.ground.journal.verify import verify
from tests.support.api import Office, eventually
from tests.support.model import call
from tests.support.receiver import CRM, Then, connect_crm


def test_the_receiver_never_sees_a_second_request(install, model, receiver):
    running = install(TEAMUP_LEASE_SECONDS="2", **installation.new_keys())
    api = running.organization()
    running.spawn("web", "--port", str(running.port))
    eventually(lambda: running.status_of("/readyz"))
    office = Office(api, model)
    connect_crm(api, receiver)
    seat = office.seat(autonomy="autonomous", actions=CRM)
    plain, workers = running.environment, []
    tripwire = {
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "TEAMUP_RUN_PLUGINS": "tests.support.tripwire.Tripwire",
    }

    for boundary, requests, status in (
        ("before the start", 1, "completed"),
        ("after the start", 0, "unconfirmed"),
        ("once it is accepted", 1, "unconfirmed"),
        ("before the finish", 1, "unconfirmed"),
    ):
        receiver.received.clear()
        if boundary == "once it is accepted":
            receiver.will(Then(lambda handler: workers[-1].kill()))
        model.will(call("crm__send", text=boundary))
        run = api.run_of(office.card(seat))
        running.environment = (
            plain | tripwire | {"KILL_AT": boundary, "RECEIVER_PORT": str(receiver.server_port)}
        )
        workers.append(running.spawn("worker"))
        assert workers[-1].wait(120) == -signal.SIGKILL
        running.environment = plain
        healthy = running.spawn("worker")
        api.until(run, status)
        healthy.terminate()
        healthy.wait()
        assert len(receiver.received) == requests, boundary

    assert [item["kind"] for item in api.open_items()] == ["unknown_outcome"] * 3
    assert verify(
        api.send("GET", "journal/export/").text.splitlines(),
        [api.expect("GET", "journal/key/")["public_key"]],
    )
