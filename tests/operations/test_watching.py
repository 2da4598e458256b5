import json
import socket
from datetime import timedelta

import httpx
import time_machine
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from teamup.ground.models import Job, User
from teamup.installation import new_keys
from tests.support.api import Office, eventually, local_client
from tests.support.cast import work
from tests.support.installation import free_port
from tests.support.model import Raw, call
from tests.support.receiver import HANG_UP


def test_metrics_need_their_token_and_count_what_matters(owner, office, give, act, receiver, settings):
    assert local_client().get("/metrics", headers={"Authorization": "Bearer "}).status_code == 401
    settings.TEAMUP_METRICS_TOKEN = "sample"
    receiver.will(HANG_UP)
    act(call("crm__send"))
    give("A document")
    give(Raw(status=401))
    office.card(office.seat())
    text = local_client().get("/metrics", headers={"Authorization": "Bearer sample"}).text
    seen = {
        (one.name, *one.labels.values()): one.value
        for family in text_string_to_metric_families(text)
        for one in family.samples
    }
    counted = [
        ("held_proposals",),
        ("unconfirmed_effects",),
        ("runs", "queued"),
        ("jobs", "runs.advance", "due"),
        ("provider_errors", "provider_misconfigured", "openai_compatible"),
    ]
    assert [seen[(f"teamup_{name}", *labels)] for name, *labels in counted] == [1] * 5
    assert seen["teamup_queue_age_seconds",] > 0


def test_an_operator_sees_the_queue_and_suspends_and_limits_an_organization(acme, owner, office, give, model):
    operator = local_client()
    operator.force_login(User.objects.create_superuser("operator@acme.example"))

    def act(name):
        operator.post(
            "/admin/teamup/organization/",
            {"action": name, "_selected_action": acme.organization.pk, "confirmed": "1"},
        )

    give()
    Job.objects.update(status="set_aside", last_error="Its worker died each time")
    assert all(
        words in operator.get("/admin/").text for words in ("Its worker died each time", "<td>120</td>")
    )

    office.card(office.seat())
    act("suspend")
    work()
    assert (
        owner.refused(403, "GET", "teams/")["code"],
        owner.open("inbox/").status_code,
        len(model.requests),
    ) == ("suspended", 403, 1)
    act("end_the_suspension")
    work()
    assert (len(owner.held()), owner.all("stops")) == (2, [])

    operator.post(
        f"/admin/teamup/organization/{acme.organization.pk}/change/",
        {"name": "Acme", "requests_per_minute": 2},
    )
    with time_machine.travel(
        (timezone.now() + timedelta(minutes=1)).replace(second=15, microsecond=0), tick=False
    ) as clock:
        replies = [owner.send("GET", "teams/") for _ in range(3)]
        assert [(reply.status_code, reply.get("Retry-After")) for reply in replies] == [
            (200, None),
            (200, None),
            (429, "45"),
        ]
        clock.shift(45)
        assert owner.all("teams")


def test_logs_size_limits_and_the_doctor(install, model):
    installation = install(TEAMUP_LOG_FORMAT="json", **new_keys())
    api = installation.organization()
    ill = installation.run(
        "doctor",
        EMAIL_URL=f"smtp://127.0.0.1:{free_port()}",
        REDIS_URL=f"redis://127.0.0.1:{free_port()}",
        TEAMUP_SIGNING_KEY=new_keys()["TEAMUP_SIGNING_KEY"],
    )
    assert ill.returncode == 1
    assert all(
        fix in ill.stdout
        for fix in (
            "Start `teamup worker`",
            "correct REDIS_URL",
            "port in EMAIL_URL",
            "Set TEAMUP_SIGNING_KEY",
        )
    ), ill

    installation.serve()
    office = Office(api, model)
    run = api.run_of(office.card(office.seat()))
    eventually(api.held)
    assert (installation.run("doctor").returncode, installation.status_of("/healthz")) == (0, 200)
    key = api.send("GET", "teams/").headers["X-Request-ID"]
    lines = [json.loads(line) for line in installation.log.read_text().splitlines() if line.startswith("{")]
    (request,) = (line for line in lines if line.get("request_id") == key and line["level"] == "INFO")
    (started,) = (line for line in lines if line["message"] == f"Run {run['id']} started.")
    assert started["run_id"] == run["id"]
    assert request["organization_id"] == started["organization_id"]

    with socket.create_connection(("127.0.0.1", installation.port)) as caller:
        caller.sendall(
            b"POST /api/v1/orgs/x/teams/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000000\r\n\r\n"
        )
        assert caller.recv(12) == b"HTTP/1.1 413"
    unmeasured = httpx.post(api.base + "teams/", content=(bytes(10**6) for _ in range(8)), trust_env=False)
    assert unmeasured.json()["error"]["code"] == "too_large"
