"""A reviewer is told when an outside action may already have been done for its card."""

import re

import pytest

from tests.support.cast import work
from tests.support.model import Raw, call


@pytest.fixture
def card(owner, act, receiver):
    """Its refund was approved, and failed."""
    receiver.will(Raw(status=403))
    card = act(call("crm__send", text="We refunded your order."), autonomy="supervised")
    owner.approve(owner.held()[0])
    work()
    return card


@pytest.fixture
def failure_page(owner, card):
    return f"inbox/{owner.open_items(kind='failure')[0]['id']}/"


@pytest.fixture
def propose_again(owner, model, card):
    def propose_again(text):
        model.will(call("crm__send", text=text))
        owner.add("runs", work_item=card["id"])
        work()
        return owner.held()[0]

    return propose_again


def send_anyway_button(page):
    return re.search(r'name="retry"\s+value="(.*?)"', page)[1]


def test_a_plain_click_tries_a_failure_again_while_nothing_speaks_against_it(owner, failure_page, receiver):
    owner.submit(failure_page, retry="")
    work()
    assert len(receiver.received) == 2


def test_a_failure_on_a_finished_card_is_sent_only_on_purpose(owner, card, failure_page, receiver):
    owner.change("work-items", card, status="done")
    refused = owner.submit(failure_page, retry="")
    work()
    assert "Its card is finished." in refused.text
    assert "Nothing was sent" in refused.text
    assert len(receiver.received) == 1

    owner.submit(failure_page, retry=send_anyway_button(refused.text))
    work()
    assert len(receiver.received) == 2


def test_sending_anyway_covers_only_what_the_page_showed(owner, card, failure_page, propose_again, receiver):
    owner.change("work-items", card, status="done")
    stale_button = send_anyway_button(owner.read(failure_page))
    owner.approve(propose_again("We refunded your purchase."))
    work()
    for button in ("", stale_button):
        refused = owner.submit(failure_page, retry=button)
        work()
        assert "The same action has already run for this card" in refused.text
        assert "<ins>order.</ins>" in refused.text
        assert len(receiver.received) == 2


def test_the_api_tries_a_failure_again_without_asking(owner, card, receiver):
    owner.change("work-items", card, status="done")
    owner.do("proposals", owner.all("proposals")[0], "retry")
    work()
    assert len(receiver.received) == 2


def test_a_held_action_in_other_words_shows_how_it_differs_from_the_one_that_ran(owner, propose_again):
    first = propose_again("We refunded your purchase.")
    assert "already run" not in owner.read(f"proposals/{first['id']}/")
    owner.approve(first)
    work()
    second = propose_again("We refunded your bike.")
    for path in (f"proposals/{second['id']}/", f"runs/{second['run']}/", f"inbox/similar/{second['id']}/"):
        page = owner.read(path)
        assert "The same action has already run for this card" in page
        assert "<del>purchase.</del>" in page
    assert second["repeats"] is None
