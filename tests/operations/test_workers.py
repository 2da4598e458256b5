import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from teamup.ground.actors import Actor
from teamup.ground.jobs.runner import MAX_ATTEMPTS, run_job
from teamup.ground.models import Job
from teamup.installation import new_keys
from teamup.members.organization import update_organization
from tests.support.api import Office, eventually
from tests.support.cast import work, working
from tests.support.installation import free_port, signed_in_client
from tests.support.model import Stall, call
from tests.support.receiver import connect_crm, seat_outsider


def test_one_organization_cannot_fill_a_worker_and_effects_pass_model_calls(
    install, model, other_model, receiver
):
    installation = install(TEAMUP_WORKER_THREADS="4").serve()
    with ThreadPoolExecutor() as pool:
        busy, quiet = pool.map(installation.organization, ("busy", "quiet"))
    model.otherwise = other_model.otherwise = stall = Stall()
    for api, server, cards, in_flight in ((busy, model, 8, 2), (quiet, other_model, 3, 1)):
        office = Office(api, server)
        seat = office.seat()
        for _ in range(cards):
            office.card(seat)
        eventually(lambda: len(server.requests) >= in_flight)  # noqa: B023

    connect_crm(busy, receiver)
    seat_outsider(busy, busy.all("teams")[0], "autonomous").add("proposals", action="crm__send", arguments={})
    eventually(lambda: receiver.received)
    assert (len(model.requests), len(other_model.requests)) == (2, 1)
    stall.release.set()
    eventually(lambda: (len(busy.held()), len(quiet.held())) == (8, 3))


def test_sigterm_lets_a_call_finish_and_starts_no_other(install, model):
    installation = install(TEAMUP_WORKER_THREADS="1", **new_keys())
    worker = installation.spawn("worker")
    api = installation.serve("web").organization()
    office = Office(api, model)
    model.will(stall := Stall(call("comment", body="Finished in time")))
    seat = office.seat()
    for _ in range(2):
        office.card(seat)
    eventually(stall.reached.is_set)
    worker.send_signal(signal.SIGTERM)
    eventually(lambda: "Finishing" in installation.log.read_text())
    stall.release.set()
    assert worker.wait() == 0
    assert (sorted(api.statuses("runs")), len(api.held()), len(model.requests)) == (
        ["queued", "waiting"],
        1,
        1,
    )


def test_an_operators_limit_holds_over_all_workers(committed, acme, office, model):
    with acme.scope():
        update_organization(actor=Actor.operator(), max_model_calls=1)
    model.will(stall := Stall())
    office.card(seat := office.seat())
    with working(stall):
        office.card(seat)
        run_job(Job.objects.get(status="queued").pk)
        assert len(model.requests) == 1
    work()
    assert len(acme.owner.held()) == 2


def test_a_job_that_kills_every_worker_is_set_aside_and_the_others_finish(install, model):
    installation = install(
        TEAMUP_LEASE_SECONDS="1",
        TEAMUP_RUN_PLUGINS="tests.support.tripwire.Poison",
        PYTHONPATH=str(Path(__file__).parents[2]),
        **new_keys(),
    )
    api = installation.organization()
    installation.spawn("web", "--port", str(installation.port))
    eventually(lambda: installation.status_of("/healthz"))
    office = Office(api, model)
    seat = office.seat()
    harmless, poison = (api.run_of(office.card(seat, title)) for title in ("Harmless", "Poison"))
    for _ in range(MAX_ATTEMPTS):
        assert installation.spawn("worker").wait(120) == -signal.SIGKILL
    installation.spawn("worker")
    assert api.until(poison, "failed")["error"]["code"] == "internal_error"
    api.until(harmless, "waiting")
    assert "Stuck jobs: 1" in installation.run("doctor").stdout


def test_with_redis_away_pages_and_approvals_work_and_so_do_jobs(install, model):
    installation = install(REDIS_URL=f"redis://127.0.0.1:{free_port()}").serve()
    api = installation.organization()
    office = Office(api, model)
    run = api.until(api.run_of(office.card(office.seat())), "waiting")
    browser = signed_in_client(api)
    for page in ("inbox/", f"runs/{run['id']}/"):
        assert (
            "Export rides as CSV" in browser.get(f"{api.url}/o/{api.slug}/{page}", follow_redirects=True).text
        )
    api.approve(api.held()[0])
    api.until(run, "completed")
