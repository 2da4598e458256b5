"""Budgets, Usage, a run and a connection tell one story."""

from decimal import Decimal

from tests.support.cast import work
from tests.support.model import Raw, Say

PRICES = {"input_price": 10, "output_price": 50}


def test_a_price_entered_later_gives_one_cost_everywhere(owner, office, give):
    card = give(autonomy="autonomous")
    budget = owner.add("budgets", unit="usd", limit=100)
    for prices, cost in ((PRICES, "0.002"), ({"input_price": 20, "output_price": 100}, "0.004")):
        owner.change("model-connections", office.connection, **prices)
        work()
        figures = [
            owner.get("budgets", budget)["spent"],
            owner.expect("GET", "charges/summary/")["results"][0]["usd"],
            owner.all("charges")[0]["cost"],
            owner.run_of(card)["usage"]["cost_usd"],
        ]
        assert [Decimal(figure) for figure in figures] == [Decimal(cost)] * 4
        for path in ("settings/budgets/", "settings/usage/", f"runs/{owner.run_of(card)['id']}/"):
            assert f"${cost}" in owner.read(path)


def test_a_runs_tokens_include_a_reply_that_a_budget_cut_off(owner, give):
    owner.add("budgets", unit="tokens", limit=5000)
    card = give(Say("A long ans", finish="length"))
    run = owner.run_of(card)
    assert (run["status"], run["usage"]["total_tokens"]) == ("waiting", 120)
    assert "100 in, 20 out" in owner.read(f"runs/{run['id']}/")


def test_a_run_that_waits_for_a_price_goes_on_with_its_seats_priced_model(owner, office, model, give):
    owner.add("budgets", unit="usd", limit=100)
    seat = office.seat(autonomy="autonomous")
    card = give(seat=seat)
    assert "Waiting for a price" in owner.read(f"cards/{card['id']}/")

    priced = office.connect(model, name="Priced", model="priced", **PRICES)
    owner.change("seats", seat, agent={"model_connection": priced["id"]})
    work()
    run = owner.run_of(card)
    assert (run["status"], run["model"], owner.open_items()) == ("completed", "priced", [])


def test_the_item_about_a_price_goes_with_the_last_run_that_waits(owner, office, give):
    owner.add("budgets", unit="usd", limit=100)
    seat = office.seat()
    for card, items_left in zip([give(seat=seat), give(seat=seat)], (1, 0), strict=True):
        owner.do("runs", owner.run_of(card), "cancel")
        assert len(owner.open_items(kind="price")) == items_left


def test_a_connection_whose_key_failed_over_looks_broken_until_it_works(owner, office, other_model, give):
    fallback = office.connect(other_model, name="Spare")
    card = give(Raw(status=401), autonomy="autonomous", fallback_connection=fallback["id"])
    assert owner.run_of(card)["status"] == "completed"
    assert owner.get("model-connections", office.connection)["is_failing"]
    assert "The provider refused the key" in owner.read("settings/models/")

    owner.do("model-connections", office.connection, "test")
    assert "Failing" not in owner.read("settings/models/")
