from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.db import connection

from teamup.ground.actors import Actor
from teamup.ground.jobs.queue import retry_job
from teamup.ground.models import Job
from tests.intake.helpers import set_aside
from tests.support.cast import work
from tests.support.pages import open_form


@pytest.fixture
def schedule(owner, office):
    def schedule(cron):
        owner.expect("PATCH", "organization/profile/", {"time_zone": "Europe/Berlin"})
        return owner.add("schedules", team=office.team["id"], name="Digest", cron=cron)

    return schedule


@pytest.mark.parametrize(
    ("start", "fired"),
    [
        ("2027-03-26T12:00Z", ["27 01:30", "28 01:00", "29 00:30"]),
        ("2027-10-29T12:00Z", ["30 00:30", "31 00:30", "01 01:30"]),
    ],
)
def test_half_past_two_comes_once_a_day_when_the_clocks_change(owner, schedule, start, fired):
    with time_machine.travel(datetime.fromisoformat(start), tick=False) as clock:
        schedule("30 2 * * *")
        for _ in range(3 * 48):
            clock.shift(timedelta(minutes=30))
            work(skip_waits=False)
    assert [
        f"{datetime.fromisoformat(card['created_at']):%d %H:%M}" for card in owner.all("work-items")
    ] == fired


def test_after_a_week_down_two_workers_make_one_card(committed, owner, schedule):
    def work_and_close(_):
        work(skip_waits=False)
        connection.close()

    schedule("0 9 * * *")
    with (
        time_machine.travel(datetime.now(UTC) + timedelta(days=7), tick=False),
        ThreadPoolExecutor(2) as workers,
    ):
        list(workers.map(work_and_close, range(2)))
    assert len(owner.all("work-items")) == 1


def test_a_changed_schedule_forgets_its_old_time(owner, schedule):
    made = schedule("0 9 * * *")
    assert (
        "0 9 * * 1" in owner.refused(400, "PATCH", f"schedules/{made['id']}/", {"cron": "mondays"})["message"]
    )
    owner.change("schedules", made, is_enabled=False)
    with time_machine.travel(datetime.now(UTC) + timedelta(days=2)):
        work()
    assert owner.all("work-items") == []


def test_a_time_that_passed_in_the_repeated_hour_is_not_planned(schedule):
    with time_machine.travel(datetime.fromisoformat("2027-10-31T01:10Z")):
        assert schedule("30 2 * * *")["next_at"] == "2027-11-01T01:30:00Z"


@pytest.mark.parametrize("mended_by", ["admin", "operator"])
def test_a_schedule_whose_job_was_set_aside_says_so_and_then_makes_the_missed_card(
    acme, owner, office, schedule, errors_logged, mended_by
):
    made = schedule("0 9 * * *")
    listing = f"teams/{office.team['id']}/intake/"
    with time_machine.travel(datetime.now(UTC) + timedelta(days=2)):
        job = set_aside("intake.fire_schedule", errors_logged)
        assert "Stopped" in owner.read(listing)
        assert "Save it to start it again" in owner.read(f"schedules/{made['id']}/")
        assert owner.get("schedules", made)["health"] == "stopped"

        if mended_by == "admin":
            open_form(owner, f"schedules/{made['id']}/", having="cron").save()
        else:
            with acme.scope():
                retry_job(actor=Actor.operator(), job=job)
        work()
        assert "Stopped" not in owner.read(listing)
        assert owner.get("schedules", made).items() >= {"health": "ok", "error": ""}.items()
    assert len(owner.all("work-items")) == 1
    assert not Job.objects.filter(status="set_aside")
