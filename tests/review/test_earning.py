import re
from itertools import count

import pytest

from governance.insights.earning import lower_bound
from tests.support.cast import work
from tests.support.model import call

_numbers = count()


@pytest.fixture
def comment(owner, office, give):
    owner.policy(bar_percent=50, sample_percent=100)
    seat = office.seat()

    def comment():
        give(call("comment", body=f"Comment {next(_numbers)}"), seat=seat)
        proposal = owner.all("proposals")[-1]
        if proposal["status"] == "held":
            owner.approve(proposal)
            work()
        return proposal

    comment.seat = seat
    return comment


def earn(owner, comment):
    for _ in range(3):
        assert owner.open_items(kind="rule_draft") == []
        assert comment()["status"] == "held"
    (item,) = owner.open_items(kind="rule_draft")
    return f"inbox/{item['id']}/"


def test_the_bound_is_wilsons():
    assert [round(lower_bound(*record), 3) for record in ((0, 0), (24, 24), (25, 25), (90, 100))] == [
        0,
        0.899,
        0.902,
        0.840,
    ]


def test_a_good_record_earns_a_rule_and_a_bad_sample_ends_it(owner, comment):
    path = earn(owner, comment)
    assert all(words in owner.read(path) for words in ("3 of its last 3", "saved <strong>3 reviews"))
    assert owner.all("rules")[0]["is_enabled"] is False
    owner.submit(path, confirm="")
    fine, wrong = comment(), comment()
    assert (fine["status"], len(owner.open_items(kind="sample"))) == ("executed", 2)
    owner.do("proposals", fine, "spot-check", is_fine=True)
    assert owner.all("rules")[0]["is_enabled"]
    owner.submit(f"proposals/{wrong['id']}/")
    owner.submit(f"inbox/{owner.open_items()[0]['id']}/", wrong="", note="Too curt.")
    assert (owner.all("rules")[0]["is_enabled"], owner.all("memories")[0]["text"]) == (False, "Too curt.")
    earn(owner, comment)


def test_an_offer_lets_nothing_through_until_it_is_accepted(owner, comment):
    earn(owner, comment)
    assert comment()["status"] == "held"


@pytest.mark.parametrize("change", ["model", "instructions", "skill"])
def test_a_change_of_configuration_puts_it_back_under_review(owner, office, comment, change):
    skill = office.skill("tone")
    owner.change("seats", comment.seat, agent={"skills": ["tone"]})
    owner.submit(earn(owner, comment), confirm="")
    assert comment()["status"] == "executed"
    {
        "model": lambda: owner.change("model-connections", office.connection, model="another"),
        "instructions": lambda: owner.change("seats", comment.seat, agent={"instructions": "Be bold."}),
        "skill": lambda: owner.change("skills", skill, source=skill["source"] + " Differently."),
    }[change]()
    assert "changed since it earned" in comment()["reason"]


def test_a_declined_offer_is_not_made_again(owner, comment):
    owner.submit(earn(owner, comment))
    for _ in range(4):
        comment()
    assert owner.open_items(kind="rule_draft") == []
    assert "An admin declined" in owner.read("insights/")


def test_the_figures_count_what_happened_and_link_to_it(owner, propose):
    owner.approve(propose("Fine"))
    owner.approve(propose("abcdefghij"), arguments={"body": "abcde12345"})
    owner.reject(propose("Wrong"))
    propose("Waits")
    owner.rule("allow")
    propose("Saved")
    figures = owner.expect("GET", "insights/figures/")
    assert [
        figures[name] for name in ("reviewed", "untouched", "distance", "saved", "accepted", "waiting")
    ] == [3, 1, 0.25, 1, 3, 1]
    (record,) = owner.expect("GET", "insights/records/")["results"]
    assert [record[name] for name in ("untouched", "edited", "rejected", "edit_distance")] == [1, 1, 1, 0.5]
    links = re.findall(r'class="box figure" href="(.*?)"', owner.read("insights/"))
    assert [len(owner.browser.get(link).context["proposals"]) for link in links] == [1, 1, 3, 1, 1, 3]


def test_a_suggestion_is_withdrawn_when_the_record_falls(owner, propose):
    owner.policy(bar_percent=50)
    for number in range(3):
        owner.approve(propose(f"Good {number}"))
    work()
    assert owner.open_items(kind="rule_draft")
    owner.reject(propose("Bad"))
    work()
    assert (owner.open_items(kind="rule_draft"), owner.all("rules")[0]["is_enabled"]) == ([], False)


def test_an_earned_rule_that_no_longer_applies_says_so_everywhere(owner, comment):
    item = earn(owner, comment)
    owner.submit(item, confirm="")
    (rule,) = owner.all("rules")
    pages = ["settings/rules/", f"settings/rules/{rule['id']}/", item]

    def shown():
        said = owner.expect("GET", f"seats/{comment.seat['id']}/abilities/")["results"]
        return {
            "pills": {
                re.search(r">(Allows|No longer applies)</span>", owner.read(path))[1] for path in pages
            },
            "state": owner.get("rules", rule)["state"],
            "verdicts": [
                condition["verdict"]
                for one in said
                if one["action"] == "comment"
                for condition in one["conditions"]
            ],
            "is_earned": ">Earned</span>" in owner.read("insights/"),
        }

    in_force = {"pills": {"Allows"}, "state": "in_force", "verdicts": ["allow"], "is_earned": True}
    owner.change("seats", comment.seat, agent={"instructions": "Be bold."})
    assert "Allows" not in owner.read("settings/rules/")
    assert shown() == {
        "pills": {"No longer applies"},
        "state": "outdated",
        "verdicts": [],
        "is_earned": False,
    }
    owner.change("seats", comment.seat, agent={"instructions": ""})
    assert shown() == in_force
    assert comment()["status"] == "executed"
