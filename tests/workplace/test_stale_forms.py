"""Two admins with the same form open. The team's settings stand for every EditForm."""

import pytest

from tests.support.pages import form_in, open_form


@pytest.fixture
def tabs(acme, owner, office):
    path = f"teams/{office.team['id']}/settings/"
    return open_form(owner, path, "name"), open_form(acme.hire("admin"), path, "name")


def test_each_person_saves_only_what_they_changed(owner, office, tabs):
    tabs[0].save(description="Ships the app", is_private="on")
    tabs[1].save(name="Mobile")
    team = owner.get("teams", office.team)
    assert (team["name"], team["description"], team["is_private"]) == ("Mobile", "Ships the app", True)


def test_a_clash_saves_nothing_shows_both_values_and_keeps_what_was_typed(owner, office, tabs):
    tabs[0].save(name="Web", is_private="on")
    refused = tabs[1].save(name="Mobile", description="Ships the app")
    assert "Theirs: <strong>Web</strong>" in refused.text
    assert owner.get("teams", office.team)["description"] == ""

    form_in(refused, "name").save()
    team = owner.get("teams", office.team)
    assert (team["name"], team["description"], team["is_private"]) == ("Mobile", "Ships the app", True)


def test_the_same_change_by_both_is_no_clash(tabs):
    tabs[0].save(name="Web")
    assert "Saved." in tabs[1].save(name="Web").text


def test_a_refusal_for_another_cause_still_keeps_the_colleagues_change(owner, office, tabs):
    tabs[0].save(description="Ships the app")
    refused = tabs[1].save(name="")
    form_in(refused, "name").save(name="Mobile")
    team = owner.get("teams", office.team)
    assert (team["name"], team["description"]) == ("Mobile", "Ships the app")


def test_a_key_kept_from_a_refusal_never_goes_to_a_colleagues_new_address(owner, office, other_model):
    form = open_form(owner, f"settings/models/{office.connection['id']}/", "model")
    refused = form.save(api_key="sk-for-the-old-address", context_tokens="many")
    owner.change("model-connections", office.connection, base_url=other_model.url, api_key="sk-theirs")
    assert "Someone changed this meanwhile" in form_in(refused, "model").save(context_tokens="9000").text


def test_an_action_that_a_colleague_took_from_a_seat_stays_away(acme, owner, office):
    seat = office.seat(actions=["comment", "delete_work_item"])
    path = f"seats/{seat['id']}/edit/"
    ours, theirs = open_form(owner, path, "actions"), open_form(acme.hire("admin"), path, "actions")
    theirs.save(actions=["comment"])
    refused = ours.save(actions=["comment", "delete_work_item", "remember"], name="")
    form_in(refused, "actions").save(name="Writer")
    assert sorted(owner.get("seats", seat)["agent"]["actions"]) == ["comment", "remember"]
