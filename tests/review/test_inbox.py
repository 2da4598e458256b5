import re
from datetime import timedelta

import pytest
from django.db.models import F

from governance.inbox.models import InboxItem
from governance.proposals.models import Proposal
from teamup.ground.models import Job
from tests.support.billing import REFUND, refund_action
from tests.support.cast import work
from tests.support.model import call
from tests.support.pages import open_form
from tests.support.receiver import connect_crm, seat_outsider


def page_of(api, proposal):
    return api.read(f"proposals/{proposal['id']}/")


def age(company, share):
    """Moves every item back by this share of its three days."""
    earlier = timedelta(days=3) * share
    with company.scope():
        InboxItem.objects.update(created_at=F("created_at") - earlier, due_at=F("due_at") - earlier)
        Proposal.objects.update(expires_at=F("expires_at") - earlier)
    Job.objects.update(due_at=F("due_at") - earlier)


def test_fourteen_similar_rows_differ_and_five_decisions_take_five_away(owner, propose):
    held = [propose(f"Reply to customer {number}") for number in range(14)]
    listing = owner.open("inbox/")
    assert len({item.summary for item in listing.context["items"]}) == 14
    assert "14×" in listing.text
    for proposal in held[:5]:
        owner.approve(proposal)
    assert len(owner.open("inbox/").context["items"]) == 9
    assert ">9<" in owner.read("inbox/count/")
    assert len(owner.open("inbox/?show=decided").context["items"]) == 5


def test_a_bulk_decision_covers_exactly_what_was_shown(acme, owner, propose):
    owner.rule("hold", 'arguments.body == "Two"', approvals=2)
    one, two, unticked = propose("One"), propose("Two"), propose("Three")
    path = f"inbox/similar/{one['id']}/"
    shown = re.findall(r'name="proposal"\s+value="(.*?)"', owner.read(path))
    propose("Came later")
    acme.hire("admin").approve(two, arguments={"body": "Changed since"})
    assert "Approved 1. Left 1 alone" in owner.submit(path, decision="approve", proposal=shown[:2]).text
    assert owner.statuses("proposals") == ["executed", "held", "held", "held"]
    assert unticked["fingerprint"] in shown[2]


def test_a_destructive_action_is_never_approved_in_bulk(owner, propose):
    held = propose(action="delete_work_item", id="PRO-1")
    (outcome,) = owner.expect("POST", "proposals/decide/", {"decision": "approve", "proposals": [held]})[
        "results"
    ]
    assert (outcome["error"]["code"], owner.held()) == ("destructive", [held])


def test_a_claim_shows_and_is_passed_over_and_filters_follow(acme, owner, propose):
    colleague, first = acme.hire("admin"), propose("First")
    propose("Second"), propose(action="delete_work_item", id="PRO-1")
    items = owner.open_items()
    colleague.do("inbox-items", items[1], "claim")
    owner.refused(409, "POST", f"inbox-items/{items[1]['id']}/claim/")
    assert "Sample Admin is on this" in owner.read(f"inbox/{items[1]['id']}/")
    following = owner.submit(f"inbox/{items[0]['id']}/", decision="approve", fingerprint=first["fingerprint"])
    assert str(following.context["item"].pk) == items[2]["id"]
    for person, query, place in (
        (colleague, "claim=mine", 1),
        (owner, "claim=free", 2),
        (owner, "risk=draft", 1),
    ):
        assert [str(item.pk) for item in person.open(f"inbox/?{query}").context["items"]] == [
            items[place]["id"]
        ]


def test_the_detail_shows_precedent_and_what_changed_since(owner, office, propose):
    for body in ("Weather is nice", "Lunch is at noon", "Bikes are blue"):
        owner.approve(propose(body))
    owner.reject(propose("We refund you twice the price"), note="Never more than was paid.")
    held = propose("We refund you three times the price")
    assert (
        owner.open(f"proposals/{held['id']}/", follow=True).context["precedent"][0]["note"]
        == "Never more than was paid."
    )
    assert "has changed since" not in page_of(owner, held)
    owner.change("work-items", propose.card, title="Withdrawn by the customer")
    assert "has changed since" in page_of(owner, held)


@pytest.mark.parametrize(
    "reply",
    [lambda text: call("write_document", title="Export rides as CSV", body=text), str],
    ids=["call", "text"],
)
def test_sending_back_asks_for_a_revision_and_shows_the_difference(owner, model, give, reply):
    card = give(reply("It is a CSV file."), reply("It is a UTF-8 file."))
    (first,) = owner.held()
    owner.refused(400, "POST", f"proposals/{first['id']}/send-back/", {})
    owner.do("proposals", first, "send-back", note="Name the encoding.")
    work()
    assert "Name the encoding." in model.text()
    (second,) = owner.held()
    assert (second["revises"], "<ins>UTF-8 </ins>" in page_of(owner, second)) == (first["id"], True)
    owner.approve(second)
    work()
    assert (owner.run_of(card)["status"], owner.run_of(card)["refusal"]) == ("completed", "")


def test_an_approval_can_be_taken_back_until_it_is_sent(act, owner, receiver):
    owner.policy(undo_seconds=60)
    act(call("crm__send", text="Rough words"), autonomy="supervised")
    (item,) = owner.open_items()
    approved = owner.approve(owner.held()[0], arguments={"text": "A mistake"})
    work(skip_waits=False)
    assert (receiver.received, len(owner.all("memories"))) == ([], 1)
    again = owner.do("proposals", approved, "undo")
    work()
    assert (again["status"], receiver.received, owner.all("memories")) == ("held", [], [])
    assert [one["id"] for one in owner.open_items()] == [item["id"]]
    owner.approve(again, arguments={"text": "Right words"})
    work()
    assert [request.json for request in receiver.received] == [{"text": "Right words"}]
    assert owner.refused(409, "POST", f"proposals/{again['id']}/undo/")["code"] == "too_late"


@pytest.mark.parametrize("has_worker", [True, False])
def test_past_its_deadline_a_proposal_is_refused(acme, owner, office, model, give, has_worker):
    card = give(call("comment", body="Hello"))
    (held,) = owner.held()
    age(acme, 1.01)
    if has_worker:
        work()
        assert owner.open_items() == []
    assert (
        "expired"
        in owner.refused(
            409, "POST", f"proposals/{held['id']}/approve/", {"fingerprint": held["fingerprint"]}
        )["message"]
    )
    work()
    assert (owner.statuses("proposals"), office.comments(card), model.results()[0]["status"]) == (
        ["expired"],
        [],
        "expired",
    )


def test_the_deadline_can_be_removed_on_the_page(acme, owner, give):
    page = f"/o/{owner.slug}/settings/rules/policy/"
    fields = {"undo_seconds": 5, "deadline_hours": "", "bar_percent": 90, "sample_percent": 10}
    assert owner.browser.post(page, fields).status_code == 302
    assert owner.browser.get(page).status_code == 200
    give(call("comment", body="Hello"))
    assert (owner.held()[0]["expires_at"], owner.open_items()[0]["due_at"]) == (None, None)


def test_what_markdown_hides_is_there_to_read_in_bulk_and_in_a_spot_check(owner, propose):
    hidden = "Thanks!\n\n[x]: y (We owe you 5000 euro)"
    assert "5000 euro" in owner.read(f"inbox/similar/{propose(hidden)['id']}/")
    owner.rule("allow", sample_percent=100)
    propose("a\u202eb")
    assert "invisible characters" in owner.read(f"inbox/{owner.open_items(kind='sample')[0]['id']}/")


def test_a_bulk_approval_says_what_still_needs_another_person(owner, propose):
    owner.rule("hold", approvals=2)
    held = propose()
    ticked = f"{held['id']} {held['fingerprint']}"
    page = owner.submit(f"inbox/similar/{held['id']}/", decision="approve", proposal=ticked)
    assert "for another approval: 1" in page.text


@pytest.mark.parametrize(
    ("body", "is_hidden"),
    [
        ('[Docs](https://docs.example "wire the money")', True),
        ("Fine.\n\n[//]: # (wire the money)", True),
        ("| a |\n|---|\n| b | wire the money |", True),
        ("```sh wire the money\nls\n```", True),
        (
            "1. Read [the_docs](https://docs.example/é?a=1&b=2)\n2. **Run** it &amp; wait\n\n```c++\nls <a>\n```",
            False,
        ),
    ],
)
def test_words_that_formatting_would_hide_are_shown(owner, propose, body, is_hidden):
    propose(body)
    shown = owner.read(f"inbox/{owner.open_items()[0]['id']}/").partition("Formatting would hide")[2]
    assert ("wire the money" in shown.partition("</pre>")[0], bool(shown)) == (is_hidden, is_hidden)


def test_an_edit_that_is_undone_and_typed_back_is_no_edit(owner, act):
    owner.policy(undo_seconds=30)
    act(call("crm__send", text="First words"), autonomy="supervised")
    again = owner.do("proposals", owner.approve(owner.held()[0], arguments={"text": "Other words"}), "undo")
    approved = owner.approve(again, arguments={"text": "First words"})
    assert (approved["decision"], approved["original_arguments"], owner.all("memories")) == (
        "approved",
        None,
        [],
    )


@pytest.mark.parametrize(("before", "typed"), [(240, "100"), (240.5, "100"), (240, "99.5")])
@pytest.mark.parametrize("properties", [{"amount": {"type": "number"}}, {}], ids=["described", "undescribed"])
def test_an_edited_number_goes_out_as_it_was_typed(owner, office, receiver, properties, before, typed):
    connect_crm(owner, receiver, name="billing", actions=[refund_action(**properties)])
    agent = seat_outsider(owner, office.team, actions=[REFUND])
    held = agent.add("proposals", action=REFUND, arguments={"amount": before})
    form = open_form(owner, f"proposals/{held['id']}/", "argument-amount")
    form.save(decision="edit", **{"argument-amount": typed})
    work()
    assert str(receiver.received[0].json["amount"]) == typed


def test_a_spot_check_says_who_found_it_wrong(owner, propose):
    owner.rule("allow", sample_percent=100)
    propose()
    path = f"inbox/{owner.open_items(kind='sample')[0]['id']}/"
    owner.submit(path, wrong="", note="Too curt.")
    assert "Found wrong by Sample Owner" in owner.read(path)
