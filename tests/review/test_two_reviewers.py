"""Two people with the same inbox item open."""

import pytest

from tests.support.cast import work
from tests.support.model import Raw
from tests.support.pages import form_in, open_form
from tests.support.receiver import seat_outsider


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


@pytest.fixture
def refund(owner, office, crm):
    owner.policy(undo_seconds=600)
    agent = seat_outsider(owner, office.team)
    return lambda **arguments: agent.add("proposals", action="crm__send", arguments=arguments)


def test_an_edit_from_a_stale_page_keeps_the_colleagues_edit(owner, colleague, refund):
    owner.rule("hold", approvals=2)
    held = refund(order="1001", amount=900)
    path = item_path(owner)
    stale = open_form(colleague, path, "note")
    open_form(owner, path, "note").save(decision="edit", **{"argument-amount": "400"})

    refused = stale.save(decision="edit", **{"argument-order": "1002"})
    assert "Read it again" in refused.text
    form_in(refused, "note").save(decision="edit")
    assert owner.get("proposals", held)["arguments"] == {"order": "1002", "amount": 400}


def test_two_edits_of_one_argument_are_shown_side_by_side(owner, colleague, refund):
    owner.rule("hold", approvals=2)
    held = refund(order="1001", amount=900)
    stale = open_form(colleague, item_path(owner), "note")
    owner.approve(held, arguments={"order": "1001", "amount": 400, "reason": "Half"})

    refused = stale.save(decision="edit", **{"argument-amount": "500"})
    assert "Theirs: <strong>400</strong>" in refused.text
    form_in(refused, "note").save(decision="edit")
    assert owner.get("proposals", held)["arguments"] == {"order": "1001", "amount": 500, "reason": "Half"}


def test_undo_gives_the_note_back(owner, refund):
    held = refund(amount=900)
    path = item_path(owner)
    owner.do("proposals", owner.approve(held, note="Checked with billing."), "undo")
    assert open_form(owner, path, "note").value("note") == "Checked with billing."


def test_an_old_bar_does_not_undo_a_colleagues_approval(owner, colleague, refund):
    held = refund(amount=900)
    review = owner.approve(held)["reviews"][0]
    owner.do("proposals", held, "undo")
    colleague.approve(held)
    assert (
        "Sample Colleague has approved this since."
        in owner.submit(f"reviews/{review['id']}/", do="undo").text
    )
    assert owner.statuses("proposals") == ["approved"]


def test_a_bulk_approval_can_be_undone(owner, refund, receiver):
    held = [refund(amount=amount) for amount in (10, 20, 30)]
    together = open_form(owner, f"inbox/similar/{held[0]['id']}/", "note")
    inbox = together.save(decision="approve", note="Name the order.")
    assert [(one["text"], one["strength"]) for one in owner.all("memories")] == [("Name the order.", 1)]

    bar = owner.browser.get(inbox.context["bar_url"])
    assert "Approved 3." in bar.text
    assert "Took back 3." in form_in(bar, "text").save(do="undo").text
    work()
    assert (owner.statuses("proposals"), receiver.received, owner.all("memories")) == (["held"] * 3, [], [])


def test_the_bulk_page_does_not_tick_what_a_colleague_has_claimed(owner, colleague, propose):
    first, second = propose("One"), propose("Two")
    colleague.do("inbox-items", owner.open_items()[1], "claim")
    page = owner.open(f"inbox/similar/{first['id']}/")
    assert "Sample Colleague is on it" in page.text
    form_in(page, "note").save(decision="reject")
    assert owner.held() == [second]


def test_the_second_approver_is_named_and_asked(acme, owner, colleague, propose, settings, mailoutbox):
    settings.TEAMUP_SENDS_MAIL = True
    acme.hire("admin", "bystander")
    owner.rule("hold", approvals=2, approvers=[str(owner.member.pk), str(colleague.member.pk)])
    held = propose()
    work()
    assert "It needs 2 approvals, from Sample Colleague and Sample Owner." in owner.read(item_path(owner))

    mailoutbox.clear()
    owner.approve(held)
    work()
    assert "It needs 1 more approval, from Sample Colleague." in owner.read(item_path(owner))
    assert "from Sample Colleague" in owner.open_items()[0]["reason"]
    assert [(mail.to, "Needs another approval" in mail.subject) for mail in mailoutbox] == [
        ([colleague.user.email], True)
    ]


def test_an_item_that_nobody_can_approve_says_so(owner, colleague, propose):
    owner.rule("hold", approvers=[str(colleague.member.pk)])
    propose()
    owner.change("members", {"id": colleague.member.pk}, role="member")
    assert "nobody is left who may give one" in owner.read(item_path(owner))
