"""A seat's pages say what the seat will really do, and lose nobody's change."""

import re

import pytest
from django.utils.html import strip_tags

from assembler.agents.models import Agent
from tests.support.api import Api
from tests.support.billing import REFUND, Billing
from tests.support.pages import form_in, forms_in, open_form

REFUNDS = "Use “refund” in billing"


@pytest.fixture
def billing(owner, office, receiver):
    return Billing(owner, office.team, receiver)


@pytest.fixture
def colleague(acme):
    return acme.hire("admin", "colleague")


def what_it_may_do(person, seat):
    section = person.read(f"seats/{seat['id']}/").partition("What it may do")[2].partition("Open cards")[0]
    return " ".join(strip_tags(section.replace("><", "> <")).split())


def abilities(api, seat):
    return {one["action"]: one for one in api.expect("GET", f"seats/{seat['id']}/abilities/")["results"]}


@pytest.mark.parametrize("scope", ["organization", "team", "seat"])
def test_an_action_that_a_rule_lets_through_is_listed_as_such(owner, office, billing, scope):
    scopes = {"organization": {}, "team": {"team": office.team["id"]}, "seat": {"seat": billing.seat["id"]}}
    owner.rule("allow", f'action == "{REFUND}"', **scopes[scope])
    assert f"By itself {REFUNDS} After review Comment" in what_it_may_do(owner, billing.seat)


@pytest.mark.parametrize(
    "rules",
    [
        [("deny", "true", {})],
        [("hold", "true", {"approvals": 2}), ("allow", "true", {})],
        [("allow", 'team.key == "OTHER" && arguments.amount < 100', {})],
        [("allow", 'seat.slug == "refunder" || arguments.amount < 10', {})],
        [("allow", "true", {"is_enabled": False})],
        [("allow", "true", {}), ("hold", "arguments.Amount > 10", {})],
        [("deny", '!("reason" in arguments)', {})],
        [("allow", "true", {}), ("raise_risk", "true", {"risk": "destructive"})],
        [("allow", "true", {}), ("deny", "seat.nothing == 1", {})],
        [("raise_risk", "true", {"risk": "destructive"}), ("deny", 'risk == "destructive"', {})],
    ],
)
def test_what_a_seat_is_said_to_do_is_what_the_gate_does(owner, billing, rules):
    for effect, when, more in rules:
        owner.rule(effect, when, **more)
    said = abilities(owner, billing.seat)[REFUND]
    proposal = billing.refund(40)
    assert said["conditions"] == []
    assert (said["verdict"], said["approvals"]) == (proposal["verdict"], proposal["approvals_needed"])


def test_conditional_rules_are_shown_as_conditions_strictest_first(owner, billing):
    owner.rule("allow", "arguments.amount <= 100", "Small", action=REFUND)
    owner.rule("hold", 'arguments.order.startsWith("B")', "Business", action=REFUND)
    owner.rule("hold", "arguments.amount > 500", "Large", action=REFUND, approvals=2)
    shown = what_it_may_do(owner, billing.seat).partition(REFUNDS)[2]
    assert re.findall("After 2 approvals|After review|By itself|Small|Business|Large|Otherwise", shown) == [
        *("After 2 approvals", "Large"),
        *("After review", "Business"),
        *("By itself", "Small"),
        *("After review", "Otherwise"),
    ]


def test_a_condition_is_shown_only_for_the_actions_that_have_its_argument(owner, billing):
    owner.rule("allow", "arguments.amount <= 100")
    owner.rule("deny", "arguments.amount > 5000")
    said = abilities(owner, billing.seat)
    assert [one["verdict"] for one in said[REFUND]["conditions"]] == ["deny", "allow"]
    assert said["comment"]["conditions"] == []


def pin_form(person, skill):
    return open_form(person, f"skills/{skill['id']}/", "key")


def second_version(api, skill):
    return api.change("skills", skill, source=skill["source"] + " And again.")


def test_a_skill_that_is_deleted_and_imported_again_reaches_the_seat_that_pinned_it(
    owner, office, give, model
):
    skill = second_version(owner, office.skill("tone"))
    seat = office.seat(skills=["tone"], pinned_skills={"tone": 2})
    owner.delete("skills", skill)
    assert "“tone” is missing" in owner.read(f"seats/{seat['id']}/")
    assert [warning["code"] for warning in owner.get("seats", seat)["warnings"]] == ["skill_missing"]

    skill = office.skill("tone", "Fresh wording.")
    assert pin_form(owner, skill).value("version") == ""
    assert owner.run_of(give(seat=seat))["warnings"] == []
    assert "Fresh wording." in model.text()
    assert owner.get("seats", seat)["agent"]["pinned_skills"] == {}


def test_a_stored_pin_of_a_version_that_is_gone_gets_the_latest_and_says_so(acme, owner, office, give, model):
    skill = office.skill("tone", "Fresh wording.")
    seat = office.seat(skills=["tone"])
    with acme.scope():
        Agent.objects.update(pinned_skills={"tone": 7})
    run = owner.run_of(give(seat=seat))
    assert "Fresh wording." in model.text()
    assert [warning["code"] for warning in run["warnings"]] == ["skill_pin_lost"]
    assert "version 7, which no longer exists" in owner.read(f"seats/{seat['id']}/")

    pin_form(owner, skill).save(version="")
    assert owner.get("seats", seat)["warnings"] == []


def test_a_skill_with_only_a_draft_is_shown_as_left_out(owner, office):
    owner.add("skills", source="---\nname: tone\ndescription: About tone.\n---\nBe kind.", is_draft=True)
    seat = office.seat(skills=["tone"])
    assert "has no published version" in owner.read(f"seats/{seat['id']}/")


def test_a_skill_that_is_taken_away_loses_its_pin(owner, office):
    office.skill("tone")
    seat = office.seat(skills=["tone"], pinned_skills={"tone": 1})
    assert owner.change("seats", seat, agent={"skills": []})["agent"]["pinned_skills"] == {}


def test_two_pins_of_one_skill_clash(owner, colleague, office):
    skill = second_version(owner, office.skill("tone"))
    seat = office.seat(skills=["tone"])
    stale = pin_form(colleague, skill)
    pin_form(owner, skill).save(version=1)
    refused = stale.save(version=2)
    assert "Theirs: <strong>Pinned to version 1" in refused.text
    form_in(refused, "key").save()
    assert owner.get("seats", seat)["agent"]["pinned_skills"] == {"tone": 2}


def test_a_private_teams_seat_is_not_named_by_a_seat_that_delegates_to_it(acme, owner, office):
    team = owner.add("teams", name="Legal", is_private=True)
    agent = {"model_connection": office.connection["id"]}
    private = owner.add("seats", team=team["id"], name="Merger counsel", agent=agent)
    public = office.seat("Helper")
    seat = office.seat(delegates=[private["id"], public["id"]])
    owner.rule("hold", seat=private["id"])
    outsider = acme.hire("member")
    for path in (f"seats/{seat['id']}/", "settings/rules/", "insights/"):
        assert "Merger counsel" not in outsider.read(path)
    assert "Helper, a private team" in outsider.read(f"seats/{seat['id']}/")
    assert outsider.get("seats", seat)["agent"]["delegates"] == [public["id"]]
    assert "Merger counsel" in owner.read(f"seats/{seat['id']}/")
    assert owner.get("seats", seat)["agent"]["delegates"] == [private["id"], public["id"]]


def test_each_saves_only_their_own_change_to_a_seat(owner, colleague, office):
    seat = office.seat()
    stale = open_form(colleague, f"seats/{seat['id']}/edit/", "name")
    skills = [office.skill(name)["key"] for name in ("tone", "zeal", "brevity")]
    changed = owner.change("seats", seat, autonomy="gated", agent={"skills": skills, "actions": ["comment"]})
    stale.save(instructions="Be brief.")
    changed["agent"]["instructions"] = "Be brief."
    assert owner.get("seats", seat) == changed


def test_instructions_for_an_agent_that_was_taken_out_meanwhile_are_not_dropped(owner, colleague, office):
    seat = office.seat()
    stale = open_form(colleague, f"seats/{seat['id']}/edit/", "name")
    owner.change("seats", seat, agent=None)
    refused = stale.save(instructions="Be brief.")
    assert "Someone changed this meanwhile" in refused.text
    assert form_in(refused, "name").value("instructions") == "Be brief."


def test_saving_a_pipeline_keeps_a_step_whose_agent_has_left(owner, office):
    steps = [office.seat("First"), office.seat("Second")]
    line = office.pipeline(*steps)
    owner.change("seats", steps[0], agent=None)
    open_form(owner, f"seats/{line['id']}/edit/", "name").save(name="Renamed")
    saved = owner.get("seats", line)
    assert (saved["name"], saved["pipeline"]) == ("Renamed", line["pipeline"])


def test_a_seats_token_is_shown_once_and_outlasts_a_reload_and_a_stale_page(owner, office):
    seat = owner.add("seats", team=office.team["id"], name="Elsewhere", outside_agent={})
    path = f"seats/{seat['id']}/"
    (form,) = [one for one in forms_in(owner.open(path)) if one.action.endswith(path)]
    shown = form.save(issue="")
    assert shown.redirect_chain
    token = re.search(r"tus_[\w-]+", shown.text)[0]
    assert token not in owner.read(path)
    assert "nothing was changed" in form.save(issue="").text
    assert Api(owner.slug, token).send("GET", "actions/").status_code == 200
