"""An old result or an edit is looked up again before anything is sent."""

import pytest

from teamup.ground.jobs.runner import claimable, run_job
from tests.evidence.helpers import later
from tests.support.cast import work
from tests.support.shop import BOB, OWN_ORDER, allow_refunds


@pytest.mark.parametrize(
    ("change", "status"),
    [({"note": "Packed"}, "executed"), ({"cents": 1000}, "held"), ({"email": BOB}, "denied")],
    ids=["no rule reads it", "a rule reads it", "a rule denies it"],
)
def test_a_start_looks_again_at_what_is_over_a_minute_old(owner, desk, shop, order, change, status):
    allow_refunds(owner, f"{OWN_ORDER} && arguments.cents < 100")
    owner.rule("deny", "lookups.order.email != card.requester", action="shop__refund")
    fresh, old = desk.refund(cents=1500), desk.refund(cents=1600)
    assert (desk.approve(fresh)["status"], len(shop.reads)) == ("executed", 2)
    shop.records["/orders/1001"] |= change

    with later(61):
        after = desk.approve(old)
        assert (after["status"], len(shop.reads), len(shop.refunds)) == (
            status,
            3,
            1 + (status == "executed"),
        )
        if status == "held":
            assert "no longer what was approved" in after["reason"]
            assert desk.approve(after)["status"] == "executed"


def test_what_the_gate_allowed_is_looked_up_again_if_its_job_had_to_wait(acme, owner, desk, shop, order):
    allow_refunds(owner)
    made = desk.agent.add(
        "proposals",
        action="shop__refund",
        arguments={"order_id": "1001", "cents": 1900},
        work_item=desk.card["id"],
    )
    run_job(claimable().get().pk)
    assert owner.get("proposals", made)["status"] == "approved"
    shop.records["/orders/1001"]["cents"] = 0

    with later(61):
        work()
    assert (owner.get("proposals", made)["status"], shop.refunds) == ("held", [])


def test_an_edit_looks_up_again(owner, desk, shop, order):
    allow_refunds(owner, f"{OWN_ORDER} && arguments.cents < 100")
    owner.rule("deny", "arguments.cents > lookups.order.cents", action="shop__refund")
    lowered, moved, raised = (desk.refund(cents=cents) for cents in (1500, 1600, 1700))

    assert desk.approve(lowered, arguments={"order_id": "1001", "cents": 1400})["status"] == "executed"
    assert len(shop.reads) == 4

    # The old order's price must not deny it, and nobody has seen the new order.
    moved = desk.approve(moved, arguments={"order_id": "1003", "cents": 5000})
    assert (moved["status"], moved["lookups"]["order"]["email"]) == ("held", BOB)

    edit = {"fingerprint": raised["fingerprint"], "arguments": {"order_id": "1001", "cents": 5000}}
    assert owner.refused(409, "POST", f"proposals/{raised['id']}/approve/", edit)["code"] == "denied"
    assert shop.refunds == [("1001", 1400)]


def test_an_edit_that_is_undone_shows_the_record_that_it_now_names(owner, desk, order):
    held = desk.refund("1001")
    owner.policy(undo_seconds=600)
    assert owner.approve(held, arguments={"order_id": "1003", "cents": 5})["lookups"] == {}

    owner.do("proposals", held, "undo")
    work()
    assert [one["lookups"]["order"]["email"] for one in owner.held()] == [BOB]
