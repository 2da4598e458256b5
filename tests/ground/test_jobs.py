import pytest
from django.db import transaction
from django.utils import timezone

from teamup.ground.jobs.queue import enqueue
from teamup.ground.jobs.runner import MAX_ATTEMPTS, run_job
from teamup.ground.models import Job
from tests.support.cast import work
from tests.support.model import call


def test_a_job_is_undone_with_the_transaction_that_made_it(db):
    with transaction.atomic():
        enqueue("mail.send")
        transaction.set_rollback(True)
    assert not Job.objects.exists()


def test_a_job_is_not_claimed_before_it_is_due(db):
    job = enqueue("mail.send", delay=60)
    run_job(job.pk)
    assert Job.objects.get().fence == 0


@pytest.mark.usefixtures("committed")
def test_a_worker_that_lost_its_lease_writes_nothing(owner, office, model):
    def answer_after_a_takeover(request):
        from django.db import connection

        Job.objects.update(due_at=timezone.now())
        run_job(Job.objects.get().pk)
        connection.close()
        return call("comment", body="From the frozen worker")

    model.will(answer_after_a_takeover, call("comment", body="From the new worker"))
    office.card(office.seat())
    work()
    assert [one["arguments"]["body"] for one in owner.all("proposals")] == ["From the new worker"]


def test_a_job_that_keeps_killing_its_worker_is_set_aside_and_its_run_fails(
    owner, office, model, errors_logged
):
    card = office.card(office.seat())
    Job.objects.update(status="running", attempts=MAX_ATTEMPTS)
    work()
    assert (Job.objects.get().status, model.requests) == ("set_aside", [])
    assert owner.run_of(card)["error"]["code"] == "internal_error"
    errors_logged.pop()
