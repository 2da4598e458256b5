"""Two admins with the same rule, draft or policy open."""

import pytest

from governance.insights.drafts import accept_draft, decline_draft
from teamup.ground.actors import Actor
from teamup.ground.errors import Conflict
from tests.support.cast import work
from tests.support.pages import form_in, open_form


@pytest.fixture
def colleague(acme):
    return acme.hire("admin", "colleague")


@pytest.fixture(params=["earned", "asked for"])
def draft(request, owner, propose):
    if request.param == "earned":
        owner.policy(bar_percent=50)
        for number in range(3):
            owner.approve(propose(f"Good {number}"))
        work()
    else:
        owner.do("proposals", propose(), "always-allow")
    (rule,) = owner.all("rules")
    (item,) = owner.open_items(kind="rule_draft")
    return rule | {"item": f"inbox/{item['id']}/", "page": f"settings/rules/{rule['id']}/"}


def save_after_the_replay(form, **typed):
    return form_in(form.save(**typed), "name").save()


def delete_after_the_replay(person, path):
    return form_in(person.submit(path, delete=""), "replay").save(delete="")


def is_on(api):
    return any(rule["is_enabled"] for rule in api.all("rules"))


@pytest.mark.parametrize("where", ["inbox", "page", "api"])
def test_keep_reviewing_after_it_was_accepted_says_who_decided(owner, colleague, draft, where):
    {
        "inbox": lambda: owner.submit(draft["item"], confirm=""),
        "page": lambda: save_after_the_replay(open_form(owner, draft["page"], "name")),
        "api": lambda: owner.change("rules", draft, is_enabled=True),
    }[where]()
    assert "Sample Owner has already" in colleague.submit(draft["item"]).text
    assert is_on(owner)


@pytest.mark.parametrize("where", ["inbox", "page", "api"])
def test_accepting_after_it_was_declined_says_who_decided(owner, colleague, draft, where):
    {
        "inbox": lambda: owner.submit(draft["item"]),
        "page": lambda: delete_after_the_replay(owner, draft["page"]),
        "api": lambda: owner.delete("rules", draft),
    }[where]()
    assert "Sample Owner has already" in colleague.submit(draft["item"], confirm="").text
    assert not is_on(owner)


@pytest.mark.parametrize(("first", "second"), [(accept_draft, decline_draft), (decline_draft, accept_draft)])
def test_a_decision_that_passed_the_inboxs_check_is_checked_again(
    acme, owner, colleague, draft, first, second
):
    with acme.scope():
        first(actor=Actor.person(owner.user, "owner"), rule_id=draft["id"])
        with pytest.raises(Conflict, match="Sample Owner has already"):
            second(actor=Actor.person(colleague.user, "admin"), rule_id=draft["id"])
    assert is_on(owner) == (first is accept_draft)


def test_saving_a_drafts_page_after_it_was_declined_says_who_decided(owner, colleague, draft):
    stale = open_form(colleague, draft["page"], "name")
    owner.submit(draft["item"])
    assert "Sample Owner has already" in stale.save().text
    assert not is_on(owner)


def test_deleting_from_a_drafts_page_after_it_was_accepted_says_who_decided(owner, colleague, draft):
    stale = form_in(colleague.submit(draft["page"], delete=""), "replay")
    owner.submit(draft["item"], confirm="")
    assert "Sample Owner has already" in stale.save(delete="").text
    assert is_on(owner)


def test_a_draft_that_changed_is_not_accepted_unseen(owner, colleague, draft):
    stale = open_form(colleague, draft["item"], "replay")
    owner.change("rules", draft, action="")
    assert "Read it again" in stale.save(confirm="").text
    assert not is_on(owner)


def test_a_draft_whose_seat_is_gone_can_be_dismissed(owner, propose, draft):
    owner.delete("seats", propose.seat)
    assert "deleted with its seat" in owner.submit(draft["item"], confirm="").text
    owner.submit(draft["item"])
    assert owner.open_items(kind="rule_draft") == []


def test_each_saves_only_their_own_change_to_a_rule(owner, colleague):
    rule = owner.rule("hold", 'action == "comment"')
    path = f"settings/rules/{rule['id']}/"
    stale = open_form(colleague, path, "name")
    save_after_the_replay(open_form(owner, path, "name"), approvals=2)
    save_after_the_replay(stale, name="Comments")
    saved = owner.get("rules", rule)
    assert (saved["name"], saved["approvals"]) == ("Comments", 2)


def test_two_conditions_are_not_merged_into_one_that_nobody_wrote(owner, colleague):
    path = f"settings/rules/{owner.rule('allow', action='write_document')['id']}/"
    stale = open_form(colleague, path, "name")
    save_after_the_replay(open_form(owner, path, "name"), argument_0="title", value_0="Notes")
    page = stale.save(argument_1="body", value_1="Hello")
    assert "Someone changed this meanwhile" in page.text
    assert owner.all("rules")[0]["when"] == 'arguments.title == "Notes"'


def test_a_rule_keeps_its_seat_after_the_agent_has_left(owner, propose):
    rule = owner.rule("allow", seat=propose.seat["id"])
    owner.change("seats", propose.seat, outside_agent=None)
    save_after_the_replay(open_form(owner, f"settings/rules/{rule['id']}/", "name"), name="Renamed")
    saved = owner.get("rules", rule)
    assert (saved["name"], saved["seat"]) == ("Renamed", propose.seat["id"])


def test_a_rules_last_day_is_the_organizations(owner):
    owner.expect("PATCH", "organization/profile/", {"time_zone": "Asia/Tokyo"})
    save_after_the_replay(open_form(owner, "settings/rules/new/", "name"), name="Brief", ends_at="2999-03-01")
    (rule,) = owner.all("rules")
    assert rule["ends_at"].startswith("2999-03-01T14:59:59")
    assert open_form(owner, f"settings/rules/{rule['id']}/", "name").value("ends_at") == "2999-03-01"


def test_each_saves_only_their_own_change_to_the_policy(owner, colleague):
    owner.policy(deadline_seconds=1_000_001)
    stale = open_form(colleague, "settings/rules/policy/", "bar_percent")
    open_form(owner, "settings/rules/policy/", "bar_percent").save(bar_percent=99)
    stale.save(undo_seconds=30)
    policy = owner.expect("GET", "rules/policy/")
    assert (policy["bar_percent"], policy["undo_seconds"], policy["deadline_seconds"]) == (99, 30, 1_000_001)
