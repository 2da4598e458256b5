"""A job's handler need not think of its lease: by default, the worker confirms it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.db import connection, transaction
from django.db.models import F

from teamup.ground.actors import Actor
from teamup.ground.jobs.queue import enqueue
from teamup.ground.jobs.registry import handlers, register_job
from teamup.ground.jobs.runner import run_job
from teamup.ground.models import Job
from teamup.teams.changes import create_team

KIND = "tests.add_team"


def add_team(lease, *, name):
    create_team(actor=Actor.operator(), name=name)


@pytest.fixture
def job_of(acme):
    def job_of(handler, **options):
        register_job(KIND, handler, **options)
        with acme.scope():
            return enqueue(KIND, name="Made by a job")

    yield job_of
    del handlers[KIND]


def take_over():
    """What another worker's claim does, once a lease has run out."""
    Job.objects.update(fence=F("fence") + 1)


@contextmanager
def taken_over_after_the_claim():
    def execute(run, sql, *rest):
        result = run(sql, *rest)
        if sql.startswith('UPDATE "teamup_job"') and not claims:
            claims.append(sql)
            take_over()
        return result

    claims = []
    with connection.execute_wrapper(execute):
        yield
    assert claims


def team_names(owner):
    return [team["name"] for team in owner.all("teams")]


def test_a_handler_that_keeps_its_lease_writes_and_its_job_ends(owner, job_of):
    run_job(job_of(add_team).pk)
    assert (team_names(owner), Job.objects.count()) == (["Made by a job"], 0)


def test_a_handler_whose_lease_was_taken_over_writes_nothing(owner, job_of):
    job = job_of(add_team)
    with taken_over_after_the_claim():
        run_job(job.pk)
    assert team_names(owner) == []
    assert Job.objects.values_list("status", "fence").get() == ("running", 2)


def test_a_handler_that_works_in_batches_writes_none_after_a_takeover(owner, job_of):
    def add_two_teams(lease, *, name):
        with lease.transaction():
            add_team(lease, name="Before")
        take_over()
        with lease.transaction():
            add_team(lease, name="After")

    run_job(job_of(add_two_teams, opens_transactions=True).pk)
    assert team_names(owner) == ["Before"]
    assert Job.objects.values_list("status", "fence").get() == ("running", 2)


def test_a_handler_that_fails_halfway_leaves_nothing_and_is_tried_again(owner, job_of, errors_logged):
    def add_team_and_fail(lease, *, name):
        add_team(lease, name=name)
        raise RuntimeError

    run_job(job_of(add_team_and_fail).pk)
    errors_logged.pop()
    assert team_names(owner) == []
    assert Job.objects.values_list("status", "last_error").get() == ("queued", "RuntimeError")


@pytest.mark.usefixtures("postgresql", "committed")
def test_nobody_can_take_a_job_over_while_its_handler_writes(owner, job_of):
    def free_jobs():
        try:
            with transaction.atomic():
                return list(Job.objects.select_for_update(skip_locked=True))
        finally:
            connection.close()

    def look_from_another_worker(lease, *, name):
        with ThreadPoolExecutor(1) as pool:
            seen.append(pool.submit(free_jobs).result())

    seen = []
    run_job(job_of(look_from_another_worker).pk)
    assert seen == [[]]
