"""An admin is helped to set up a lookup, and told when one can't work."""

import pytest

from tests.support.shop import ANN


def test_the_rules_page_says_when_a_lookup_has_lost_its_read(owner, order):
    (connector,) = owner.all("connectors")
    assert "can&#x27;t be made" not in owner.read("settings/rules/")

    owner.change(
        "connectors", connector, actions=[one for one in connector["actions"] if one["name"] == "refund"]
    )
    assert "can&#x27;t be made" in owner.read("settings/rules/")


@pytest.mark.parametrize(
    ("fields", "field", "words"),
    [
        ({"using": "shop__notify"}, "using", "risk read"),
        ({"using": "search_board"}, "using", "connector's action"),
        ({"action": "shop__get_order"}, "action", "changes something"),
        ({"name": "the order"}, "name", "letters"),
        ({"name": "in"}, "name", "word of CEL"),
        ({"arguments": {}}, "arguments.order_id", "needs this"),
        ({"arguments": {"order_id": "arguments.order"}}, "arguments.order_id", "has no argument “order”"),
        ({"arguments": {"order_id": "seat.id"}}, "arguments.order_id", "“seat” is unknown"),
        ({"arguments": {"order_id": "lookups.cart.id"}}, "arguments", "no other lookup named “cart”"),
        ({"name": "order"}, "name", "already has"),
    ],
)
def test_a_lookup_that_could_not_work_is_refused_with_the_cause(owner, order, fields, field, words):
    good = {name: order[name] for name in ("action", "using", "arguments")} | {"name": "second"}

    assert words in owner.refused(400, "POST", "lookups/", good | fields)["fields"][field][0]


def test_lookups_are_suggested_by_their_parameters_and_tried_on_a_past_proposal(owner, desk, shop):
    past = desk.refund("1002")

    def suggestions():
        return owner.expect("GET", "lookups/suggestions/?action=shop__refund")["results"]

    (suggested,) = suggestions()
    assert (suggested["name"], suggested["arguments"]) == ("order", {"order_id": "arguments.order_id"})
    tried = owner.do("lookups", owner.add("lookups", **suggested), "try", proposal=past["id"])
    assert (tried["lookups"]["order"]["cents"], owner.get("proposals", past)["lookups"]) == (26_000, {})
    assert [one["arguments"] for one in suggestions()] == [{"customer_id": "lookups.order.customer_id"}]
    form = owner.open("settings/rules/new/?action=shop__refund", headers={"HX-Request": "true"}).text
    assert f'<option value="lookups.order.email">{ANN}</option>' in form
