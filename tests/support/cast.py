"""Organizations and people for tests that run in this process."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from teamup.ground.actors import Actor
from teamup.ground.jobs.runner import claimable, run_job
from teamup.ground.models import Job, User
from teamup.ground.tenancy import operator_scope, tenant_scope
from teamup.members.changes import add_member, create_organization
from teamup.members.models import Membership
from teamup.members.tokens import create_token
from tests.support.api import Api, eventually, local_client

PASSWORD = "a long sample password"


class Person(Api):
    def __init__(self, organization, user):
        with tenant_scope(organization):
            self.member = Membership.objects.get(user=user)
            token = create_token(actor=Actor.operator(), name="Tests", member=self.member)
        super().__init__(organization.slug, token.secret)
        self.user, self.browser = user, local_client()
        self.browser.force_login(user)

    def open(self, path, **options):
        return self.browser.get(f"/o/{self.slug}/{path}", **options)

    def read(self, path):
        response = self.open(path, follow=True)
        assert response.status_code == 200
        return response.text

    def submit(self, path, /, **fields):
        return self.browser.post(f"/o/{self.slug}/{path}", fields, follow=True)


class Company:
    def __init__(self, slug):
        user = User.objects.create_user(f"owner@{slug}.example", PASSWORD, name="Sample Owner")
        self.organization = create_organization(
            actor=Actor.operator(), name=slug.title(), slug=slug, owner=user
        )
        self.owner = Person(self.organization, user)

    def scope(self):
        return tenant_scope(self.organization)

    def hire(self, role, name=""):
        name = name or role
        email = f"{name}@{self.organization.slug}.example"
        user = User.objects.create_user(email, PASSWORD, name=f"Sample {name.title()}")
        with self.scope():
            add_member(actor=Actor.operator(), user=user, role=role)
        return Person(self.organization, user)


def whole_database():
    with operator_scope(), connection.cursor() as cursor:
        dump = []
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            dump += cursor.fetchall()
    return repr(dump)


def work(*, skip_waits=True, leave=()):
    """Does a worker's job in this thread, until none is left but those of the kinds to `leave`."""
    for _ in range(2000):
        if skip_waits:
            within_the_hour = timezone.now() + timedelta(hours=1)
            Job.objects.filter(status="queued", due_at__lt=within_the_hour).exclude(
                kind__in=("runs.release_waiting", "intake.check_mailbox", "intake.fire_schedule")
            ).update(due_at=timezone.now())
        jobs = claimable().exclude(organization__suspension="operator").exclude(kind__in=leave)
        job = jobs.order_by("fence", "pk").first()
        if job is None:
            return
        run_job(job.pk)
    raise AssertionError("The jobs never ended.")


@contextmanager
def working(stall):
    """A worker on another thread, held in its model call for the length of the block. Needs `committed`."""

    def work_and_close():
        try:
            work()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        worker = pool.submit(work_and_close)
        try:
            eventually(stall.reached.is_set)
            yield
        finally:
            stall.release.set()
        worker.result()
