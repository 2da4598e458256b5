from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from teamup.ground.jobs.runner import MAX_ATTEMPTS
from teamup.ground.models import Job
from teamup.ground.tenancy import operator_scope
from tests.support.cast import work


def set_aside(kind, errors_logged):
    """The one job of this kind loses its last worker."""
    Job.objects.filter(kind=kind).update(status="running", attempts=MAX_ATTEMPTS, due_at=timezone.now())
    work()
    errors_logged.pop()
    return Job.objects.get(kind=kind, status="set_aside")


def migrate_earlier_intake():
    """Runs the data migration again, for rows that a test has put back as they were before it."""
    loader = MigrationLoader(None)
    (name,) = (key for key in loader.disk_migrations if key[1].endswith("_earlier_intake"))
    apps = loader.project_state().apps
    with operator_scope():
        for operation in loader.disk_migrations[name].operations:
            operation.code(apps, None)
