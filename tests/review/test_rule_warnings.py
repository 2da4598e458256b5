"""A rule that can't do what it says is refused by the form, and flagged wherever it is shown."""

import pytest
from django.utils.html import escape

from tests.support.billing import REFUND, Billing, refund_action
from tests.support.pages import form_in, open_form
from tests.support.receiver import connect_crm

NEW = "settings/rules/new/"
LARGE = {"name": "Large", "action": REFUND, "argument_0": "amount", "test_0": "above", "value_0": "500"}


@pytest.fixture
def billing(owner, office, receiver):
    return Billing(owner, office.team, receiver)


def fill_in(person, **typed):
    return open_form(person, NEW, "name").save(**LARGE | typed)


def codes(api, rule):
    return [warning["code"] for warning in api.get("rules", rule)["warnings"]]


def reviewer_of(acme, team, name):
    reviewer = acme.hire("reviewer", name)
    reviewer.id = str(reviewer.member.pk)
    reviewer.place = acme.owner.add("team-members", team=team["id"], member=reviewer.id, is_reviewer=True)
    return reviewer


def test_the_replay_counts_further_approvals_and_what_the_rule_matched(owner, billing):
    for amount in (40, 900, 2000):
        owner.approve(billing.refund(amount))
    page = fill_in(owner, approvals=2).text
    assert "2 more reviews" in page
    assert "matched <strong>2</strong>" in page

    fields = {"name": "Large", "effect": "hold", "when": "arguments.amount > 500", "approvals": 2}
    adding = owner.add("replays", rule_fields=fields)
    assert (adding["total"], adding["matched"], adding["reviews_added"]) == (3, 2, 2)
    deleting = owner.add("replays", rule=owner.add("rules", **fields)["id"])
    assert (deleting["matched"], deleting["reviews_saved"]) == (2, 2)
    assert owner.add("replays", seat=billing.seat["id"], autonomy="gated")["matched"] is None


def test_the_replay_says_when_the_rule_matched_nothing(owner, billing):
    billing.refund(40)
    assert "matched none of them" in fill_in(owner).text


def test_a_rule_is_matched_at_the_risk_that_another_raises_it_to(owner, billing):
    billing.refund(40)
    billing.refund(900)
    owner.rule("raise_risk", "arguments.amount > 500", risk="destructive")
    fields = {"name": "Never", "effect": "deny", "when": 'risk == "destructive"'}
    assert owner.add("replays", rule_fields=fields)["matched"] == 1


@pytest.mark.parametrize(
    "typed",
    [
        {"argument_0": "Amount"},
        {"argument_0": "Amount", "action": ""},
        {"way": "cel", "when": "arguments.Amount > 500"},
    ],
)
def test_the_form_refuses_an_unknown_argument(owner, billing, typed):
    page = fill_in(owner, **typed)
    assert "Did you mean “amount”?" in page.text
    assert "Replayed on" not in page.text
    form_in(page, "name").save()
    assert owner.all("rules") == []


@pytest.mark.parametrize(
    ("when", "is_flagged"),
    [
        ("arguments.Amount > 500", True),
        ('arguments["Amount"] > 500', True),
        ("has(arguments.sum)", True),
        ('!("sum" in arguments)', True),
        ('arguments.customer.mail == "x"', True),
        # Another action has this argument, but the condition is not about that action.
        ('arguments.body == "x"', True),
        ('arguments.amount > 500 && arguments.customer.email.endsWith(".org")', False),
        ('arguments.order.contains("arguments.sum") // arguments.total', False),
        ('arguments.all(name, name in ["order"]) && "x" in arguments.customer', False),
    ],
)
def test_the_api_accepts_an_unknown_argument_with_a_warning(owner, billing, when, is_flagged):
    rule = owner.rule("hold", f'action == "{REFUND}" && {when}')
    assert [warning["code"] for warning in rule["warnings"]] == ["unknown_argument"] * is_flagged


def test_the_pages_repeat_a_warning_that_a_later_schema_brings(owner, billing):
    rule = owner.rule("hold", "arguments.amount > 500", action=REFUND)
    assert rule["warnings"] == []
    owner.change("connectors", billing.connector, actions=[refund_action(cents={"type": "integer"})])
    (warning,) = owner.get("rules", rule)["warnings"]
    assert "“amount”" in warning["message"]
    path = f"settings/rules/{rule['id']}/"
    assert escape(warning["message"]) in owner.read(path)
    assert escape(warning["message"]) in owner.read("settings/rules/")

    # The flaw does not keep an admin from switching the rule off.
    form_in(open_form(owner, path, "name").save(is_enabled=None), "name").save()
    assert owner.get("rules", rule)["state"] == "off"


@pytest.mark.parametrize("action", ["crm__send", "crm__look"])
def test_any_name_is_taken_for_an_action_without_a_schema(owner, receiver, action):
    connect_crm(owner, receiver)
    page = fill_in(owner, action=action)
    assert "Replayed on" in page.text
    assert "may go unnoticed" in page.text


def test_the_form_offers_the_chosen_actions_arguments(owner, billing):
    headers = {"HX-Request": "true", "HX-Target": "live-arguments"}
    offered = owner.open(f"{NEW}?action={REFUND}", headers=headers).text
    assert '<option value="amount">' in offered
    assert '<option value="body">' not in offered


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (("", "above", "500"), "Name the argument"),
        (("", "absent", ""), "Name the argument"),
        (("order", "contains", ""), "needs a value"),
        (("order", "absent", "A-1"), "takes no value"),
    ],
)
def test_half_a_row_is_refused_and_kept(owner, billing, row, problem):
    names = ("argument_1", "test_1", "value_1")
    page = fill_in(owner, **dict(zip(names, row, strict=True)))
    assert problem in page.text
    assert tuple(form_in(page, "name").value(name) for name in names) == row


def test_an_approver_who_cannot_review_a_team_that_the_rule_reaches(acme, owner, office, billing):
    ann = reviewer_of(acme, owner.add("teams", name="Finance"), "ann")
    page = fill_in(owner, approvers=[ann.id])
    assert "Sample Ann does not review for Product" in page.text
    assert "Replayed on" not in page.text

    rule = owner.rule("hold", action=REFUND, approvers=[ann.id])
    assert codes(owner, rule) == ["approver_cannot_review", "too_few_reviewers"]
    owner.change("teams", office.team, is_private=True)
    assert "does not review for a private team" in ann.read("settings/rules/")
    assert "Product" not in str(ann.get("rules", rule))


def test_a_team_whose_seats_never_meet_the_rule_needs_no_approver(acme, owner, office, billing):
    owner.add("teams", name="Marketing")
    ann = reviewer_of(acme, office.team, "ann")
    assert "Replayed on" in fill_in(owner, approvers=[ann.id]).text


@pytest.mark.parametrize("loss", ["off the team", "demoted", "removed"])
def test_an_approver_who_loses_the_right_is_flagged_and_stays_named(acme, owner, office, billing, loss):
    ann = reviewer_of(acme, office.team, "ann")
    rule = owner.rule("hold", team=office.team["id"], approvers=[ann.id])
    assert rule["warnings"] == []
    {
        "off the team": lambda: owner.delete("team-members", ann.place),
        "demoted": lambda: owner.change("members", {"id": ann.id}, role="member"),
        "removed": lambda: owner.delete("members", {"id": ann.id}),
    }[loss]()
    assert codes(owner, rule) == ["approver_cannot_review", "too_few_reviewers"]

    replayed = open_form(owner, f"settings/rules/{rule['id']}/", "name").save(name="Renamed")
    form_in(replayed, "name").save()
    saved = owner.get("rules", rule)
    assert (saved["name"], saved["approvers"]) == ("Renamed", [ann.id])


def test_more_approvals_than_people_who_can_give_them(acme, owner, office, billing):
    rule = owner.rule("hold", approvals=2)
    assert codes(owner, rule) == ["too_few_reviewers"]
    reviewer_of(acme, office.team, "ann")
    assert codes(owner, rule) == []


def test_other_rules_that_do_nothing_are_flagged(owner, billing):
    rules = [
        owner.rule("deny", action="billing__Refund"),
        owner.rule("deny", 'action == "billing__Refund"'),
        owner.rule("deny", action="remember", seat=billing.seat["id"]),
        owner.rule("allow", action="delete_work_item"),
        owner.rule("raise_risk", action=REFUND, risk="draft"),
    ]
    assert [codes(owner, rule) for rule in rules] == [
        ["unknown_action"],
        ["unknown_action"],
        ["action_not_given"],
        ["no_effect"],
        ["no_effect"],
    ]


@pytest.mark.parametrize(
    ("test", "value", "refusal"),
    [
        ("is", "$900", "“amount” is a number."),
        ("is_not", "1,000", "“amount” is a number."),
        ("contains", "9", "“amount” is not text"),
        ("is", "900", ""),
        ("is", "900.50", ""),
    ],
)
def test_the_form_refuses_a_value_that_the_argument_can_never_have(owner, billing, test, value, refusal):
    billing.refund(40)
    page = fill_in(owner, test_0=test, value_0=value).text
    is_replayed = "matched none of them" in page
    assert refusal in page
    assert is_replayed == (not refusal)


def test_a_held_proposal_says_when_its_rule_is_gone(owner, billing):
    rule = owner.rule("hold", name="Large")
    path = f"proposals/{billing.refund(900)['id']}/"
    assert "has since been deleted" not in owner.read(path)
    owner.delete("rules", rule)
    assert "That rule has since been deleted" in owner.read(path)
