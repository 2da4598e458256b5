import signal
import socket
import stat
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from teamup.installation import new_keys
from tests.conftest import lacking
from tests.support.api import Office, eventually
from tests.support.installation import POSTGRESQL, REDIS
from tests.support.model import Stall, call


def test_kill_9_during_a_model_call_ends_in_one_proposal(install, model):
    installation = install(TEAMUP_LEASE_SECONDS="2").serve()
    api, stall = installation.organization(), Stall()
    office = Office(api, model)
    model.will(stall, "The answer")
    card = office.card(office.seat(autonomy="gated"))
    eventually(stall.reached.is_set)

    installation.restart()

    api.until(api.run_of(card), "completed")
    assert [one["status"] for one in api.all("proposals")] == ["executed"]
    assert len(api.all("documents")) == 1


def test_ctrl_c_stops_cleanly_and_hands_the_job_to_the_next_start(install, model):
    installation = install(TEAMUP_LEASE_SECONDS="3600").serve()
    api, stall = installation.organization(), Stall()
    office = Office(api, model)
    model.will(stall, call("comment", body="Hi"))
    card = office.card(office.seat())
    eventually(stall.reached.is_set)

    installation.server.send_signal(signal.SIGINT)
    assert installation.server.wait(60) == 0
    assert installation.log.read_text().endswith("Stopped.\n")

    installation.serve()
    api.until(api.run_of(card), "waiting")
    assert stat.S_IMODE((installation.folder / "home/keys.json").stat().st_mode) == 0o600


def test_a_port_in_use_gets_one_line(install):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = install(embedded=True).run("serve", "--port", str(taken.getsockname()[1]))
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "already in use" in done.stderr


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"TEAMUP_HOME": "/dev/null/home"}, "not writable"),
        ({"TEAMUP_LEASE_SECONDS": "soon"}, "TEAMUP_LEASE_SECONDS"),
        ({"TEAMUP_PROXY_COUNT": "one"}, "TEAMUP_PROXY_COUNT"),
        ({"EMAIL_URL": "smtp://127.0.0.1:abc"}, "EMAIL_URL"),
        ({"TEAMUP_PUBLIC_URL": "example.com"}, "TEAMUP_PUBLIC_URL"),
        ({"DATABASE_URL": "postgres://nobody@127.0.0.1:1/none"}, "teamup keys"),
        ({"DATABASE_URL": "postgres://nobody@127.0.0.1:1/none", **new_keys()}, "can't be opened"),
    ],
)
def test_bad_configuration_gets_one_line_that_names_it(install, variables, named):
    done = install(embedded=True).run("worker", **variables)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert named in done.stderr


def test_the_public_url_sets_links_and_the_allowed_host(install):
    installation = install(TEAMUP_PUBLIC_URL="http://teamup.example:8123").serve()
    assert "http://teamup.example:8123/setup/" in installation.log.read_text()
    assert installation.organization().login_url.startswith("http://teamup.example:8123/")
    page = f"{installation.url}/accounts/login/"
    ours, other = (
        httpx.get(page, headers={"Host": host}, trust_env=False)
        for host in ("teamup.example:8123", "other.example")
    )
    assert (ours.status_code, other.status_code) == (200, 400)
    assert "TEAMUP_PUBLIC_URL" in other.text


def test_work_made_under_runserver_waits_for_a_worker(install, model):
    installation = install(**new_keys())
    teamup, manage = installation.program, str(Path(__file__).parents[2] / "manage.py")
    subprocess.run([sys.executable, manage, "migrate", "-v0"], env=installation.environment, check=True)
    api, installation.program = installation.organization(), sys.executable
    installation.spawn(manage, "runserver", "--noreload", str(installation.port))
    eventually(lambda: installation.status_of("/readyz") == 503)
    assert installation.status_of("/static/css/base.css") == 200
    office = Office(api, model)
    run = api.run_of(office.card(office.seat()))
    assert run["status"] == "queued"

    installation.program = teamup
    installation.spawn("worker")
    api.until(run, "waiting")
    assert installation.status_of("/readyz") == 200


def test_web_and_worker_run_apart_on_postgresql_and_redis(install, model, postgresql):
    if not (POSTGRESQL and REDIS):
        lacking("Redis: set TEST_REDIS_URL")
    installation = install(**new_keys())
    assert installation.run("migrate").returncode == 0
    installation.spawn("worker")
    api = installation.serve("web").organization()
    office = Office(api, model)
    run = api.until(api.run_of(office.card(office.seat())), "waiting")
    api.approve(*api.held())
    api.until(run, "completed")
    assert not (installation.folder / "home/keys.json").exists()


def test_the_example_in_the_api_docs_works(install, model):
    api = install().serve().organization()
    example = (
        (Path(__file__).parents[2] / "docs/api.md").read_text().split("```python")[1].partition("```")[0]
    )
    variables = {"API_URL": api.base, "TOKEN": api.token, "MODEL_URL": model.url}
    done = subprocess.run(
        [sys.executable, "-c", example], env=variables, capture_output=True, text=True, timeout=120
    )
    assert (done.stdout, done.stderr) == ("executed\n", "")
