"""Two people with the same inbox item open."""

import pytest

from tests.support.model import Raw
from tests.support.pages import open_form


@pytest.fixture
def colleague(acme):
    return acme.hire("admin", "colleague")


def item_path(api, **filters):
    return f"inbox/{api.open_items(**filters)[0]['id']}/"


def test_a_late_decision_names_who_was_first_and_keeps_what_was_typed(owner, colleague, propose):
    propose()
    stale = open_form(colleague, item_path(owner), "note")
    owner.reject(owner.held()[0])
    page = stale.save(decision="edit", note="Say when", **{"argument-body": "Hello on Monday"}).text
    assert "Sample Owner has already rejected this." in page
    assert "<pre>Hello on Monday</pre>" in page
    assert "<pre>Say when</pre>" in page


def test_a_late_post_to_a_budget_warning_changes_nothing(owner, colleague, give):
    budget = owner.add("budgets", unit="tokens", limit=10**6)
    give()
    owner.change("budgets", budget, limit=1)
    give()
    path = item_path(owner, kind="budget")
    owner.submit(path, limit=10**6)
    page = colleague.submit(path, limit=10**9).text
    assert "Sample Owner has already decided this: changed." in page
    assert float(owner.get("budgets", budget)["limit"]) == 10**6


def test_a_second_settling_of_an_outage_names_who_settled_it(owner, colleague, office, give):
    give(Raw(status=401))
    owner.do("model-connections", office.connection, "settle-failure", retry=False)
    error = colleague.refused(409, "POST", f"model-connections/{office.connection['id']}/settle-failure/", {})
    assert error["message"] == "Sample Owner has already decided this: dismissed."


def test_a_claim_from_a_second_tab_does_not_let_go(owner, propose):
    propose()
    for _ in range(2):
        owner.submit(f"{item_path(owner)}claim/", claim="take")
    assert owner.open_items()[0]["claimed_by"] == "Sample Owner"


def test_decided_items_are_in_the_order_of_their_decisions(owner, propose):
    held = [propose(f"Reply {number}") for number in range(52)]
    for proposal in reversed(held):
        owner.reject(proposal)
    first_page = owner.open("inbox/?show=decided").context
    second_page = owner.open(f"inbox/{first_page['older']}").context
    listed = [item.summary for item in [*first_page["items"], *second_page["items"]]]
    assert listed == [f"Reply {number}" for number in range(52)]
