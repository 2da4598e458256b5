"""Only reviewers see what was looked up, and it is erased with its card."""

import json

import pytest

from assembler.operations.retention import forget_old_transcripts
from teamup.ground.tenancy import operator_scope
from tests.evidence.helpers import SENTENCE, later, set_refund
from tests.support.cast import whole_database, work
from tests.support.shop import ANN, SECRET, look_up_the_order, refund


def test_looked_up_values_reach_only_reviewers(acme, owner, office, model, shop):
    shop.connect(owner, sentence="Refund the order of {lookups.order.note}")
    look_up_the_order(owner)
    owner.rule("deny", "arguments.cents > lookups.order.cents", explanation="Refund no more than the price.")
    owner.rule("hold", "arguments[lookups.order.note] == 1", name="Errs", action="shop__refund")
    owner.add("channels", name="Hook", kind="webhook", url=f"{shop.url}/messages")
    member, reviewer, stranger = acme.hire("member"), acme.hire("reviewer"), acme.hire("reviewer", "other")
    owner.add("team-members", team=office.team["id"], member=str(reviewer.member.pk), is_reviewer=True)
    model.will(refund(cents=5000), refund(cents=100))
    run = owner.run_of(office.card(office.seat(actions=["shop__refund"]), requester=ANN))
    work()
    denied, held = owner.all("proposals")
    (item,) = owner.open_items()

    def everything_seen_by(person):
        pages = [
            f"inbox/{item['id']}/",
            "inbox/?show=decided",
            f"runs/{run['id']}/",
            f"proposals/{denied['id']}/",
        ]
        return [*map(person.read, pages), json.dumps([person.all("proposals"), person.all("inbox-items")])]

    assert "Refund no more than the price." in model.results()[0]["message"]
    assert [("Blue-Heron" in seen) for seen in everything_seen_by(reviewer)] == [
        True,
        False,
        False,
        True,
        True,
    ]
    assert not any(
        "Blue-Heron" in seen for person in (member, stranger) for seen in everything_seen_by(person)
    )
    owner.reject(held, note="No")
    work()
    assert "Blue-Heron" in reviewer.read("inbox/?show=decided")
    assert "Blue-Heron" not in member.read("inbox/?show=decided")
    told = json.dumps([model.requests, shop.messages, owner.all("memories"), owner.all("journal")])
    assert shop.messages
    assert "Blue-Heron" not in told


def test_a_seats_token_sees_no_lookup_and_a_notification_does_once_an_admin_opts_in(owner, desk, shop, order):
    set_refund(owner, **SENTENCE)
    owner.add("channels", name="Hook", kind="webhook", url=f"{shop.url}/messages")
    held = desk.refund(cents=100)
    owner.policy(notifies_with_lookups=True)
    desk.refund(cents=200)

    assert (held["lookups"] != {}, desk.agent.get("proposals", held)["lookups"]) == (True, {})
    assert [one["data"]["headline"] for one in shop.messages] == ["", "Refund $2.00 of $19.00 on order 1001"]


@pytest.mark.parametrize("way", ["erasure", "retention"])
def test_erasure_and_retention_cover_what_was_looked_up(owner, desk, shop, order, way):
    set_refund(owner, sentence="Refund {lookups.order.note}")
    shop.records["/orders/1001"]["echo"] = SECRET
    done = desk.approve(desk.refund())
    owner.do("lookups", order, "try", proposal=done["id"])
    assert ("Blue-Heron" in whole_database(), SECRET in whole_database()) == (True, False)

    if way == "erasure":
        owner.do("work-items", desk.card, "erase")
    else:
        owner.expect("PATCH", "organization/profile/", {"transcript_days": 1})
        with later(2 * 86_400), operator_scope():
            forget_old_transcripts()
    assert "Blue-Heron" not in whole_database()
