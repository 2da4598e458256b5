"""What a restore doubts. `test_backups.py` goes through the commands themselves."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from assembler.operations.quarantine import quarantine
from teamup.ground.actors import Actor
from teamup.members.organization import set_suspended
from tests.support.cast import work
from tests.support.model import Raw, call
from tests.support.receiver import CRM


@pytest.fixture
def restore(acme):
    def as_if_restored():
        with acme.scope():
            quarantine(timezone.now())

    return as_if_restored


def test_a_failed_effect_warns_before_it_is_tried_again(owner, act, receiver, restore):
    receiver.will(Raw(status=400))
    act(call("crm__send"), autonomy="supervised")
    owner.approve(owner.held()[0])
    work()
    restore()
    assert "not approved and sent" in owner.read(f"inbox/{owner.open_items(kind='failure')[0]['id']}/")


def test_a_held_effect_beside_a_doubted_one_is_doubted_too(owner, act, receiver, restore):
    owner.rule("hold", 'arguments.text == "First"')
    act([call("crm__send", text="First"), call("crm__send", text="Second")])
    restore()
    assert owner.statuses("proposals") == ["unconfirmed"] * 2
    items = owner.open_items()
    assert [item["kind"] for item in items] == ["unknown_outcome"] * 2
    assert "First" in owner.read(f"inbox/{items[0]['id']}/")


def test_a_held_effect_does_not_expire_with_its_warning(owner, act, restore):
    act(call("crm__send"), autonomy="supervised")
    with time_machine.travel(timezone.now() + timedelta(days=5)):
        restore()
        work()
        assert owner.statuses("proposals") == ["held"]


def test_what_a_schedule_brings_during_the_stop_is_held(owner, office, crm, model, receiver, restore):
    seat = office.seat(autonomy="autonomous", actions=CRM)
    owner.add("schedules", team=office.team["id"], name="Daily", cron="0 9 * * *", seat=seat["id"])
    model.will(call("crm__send"))
    with time_machine.travel(timezone.now() + timedelta(days=1)):
        restore()
        work(skip_waits=False)
        owner.delete("stops", owner.all("stops")[0])
        work()
        assert (receiver.received, [item["kind"] for item in owner.open_items()]) == ([], ["restore"])


def test_the_end_of_a_suspension_does_not_lift_the_stop(acme, owner, restore):
    with acme.scope():
        set_suspended(actor=Actor.operator(), is_suspended=True)
        restore()
        set_suspended(actor=Actor.operator(), is_suspended=False)
    assert "restored" in owner.all("stops")[0]["reason"]


def test_what_a_person_asks_for_during_the_stop_is_not_held(owner, office, restore):
    seat = office.seat()
    restore()
    office.card(seat)
    owner.delete("stops", owner.all("stops")[0])
    work()
    assert [item["kind"] for item in owner.open_items()] == ["proposal"]
