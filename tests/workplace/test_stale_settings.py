"""Each form of the settings, open in two tabs."""

import re

import pytest

from teamup.ground.models import User
from tests.support.pages import form_in, open_form


def two_tabs(person, path, having):
    return open_form(person, path, having), open_form(person, path, having)


def test_the_organizations_name_and_time_zone_are_both_kept(owner):
    first, second = two_tabs(owner, "settings/", "time_zone")
    first.save(time_zone="Europe/Berlin")
    second.save(name="Acme Bikes")
    profile = owner.expect("GET", "organization/profile/")
    assert (profile["name"], profile["time_zone"]) == ("Acme Bikes", "Europe/Berlin")


def test_a_stale_page_does_not_shorten_how_long_transcripts_are_kept(owner):
    first, second = two_tabs(owner, "settings/data/", "transcript_days")
    first.save(transcript_days="365")
    assert "Theirs: <strong>365</strong>" in second.save(transcript_days="7").text
    assert owner.expect("GET", "organization/profile/")["transcript_days"] == 365


def test_a_stale_account_page_keeps_the_newer_name(owner):
    first, second = (form_in(owner.browser.get("/account/"), "name") for _ in range(2))
    first.save(name="Sample Renamed")
    second.save()
    assert User.objects.get().name == "Sample Renamed"


def test_pinning_a_memory_keeps_a_colleagues_rewording(owner, office):
    memory = owner.add("memories", team=office.team["id"], text="Refunds take five days")
    first, second = two_tabs(owner, f"memories/{memory['id']}/", "text")
    first.save(text="Refunds take three days")
    second.save(is_pinned="on")
    saved = owner.get("memories", memory)
    assert (saved["text"], saved["is_pinned"]) == ("Refunds take three days", True)


def test_both_notification_settings_are_kept_though_neither_was_stored_before(owner):
    first, second = two_tabs(owner, "settings/notifications/", "mail")
    first.save(mail="daily")
    second.save(digest_hour="17")
    preference = owner.expect("GET", "notifications/preference/")
    assert (preference["mail"], preference["digest_hour"]) == ("daily", 17)


class TestConnectors:
    def test_a_new_timeout_keeps_a_colleagues_address(self, owner, crm, receiver):
        first, second = two_tabs(owner, f"settings/connectors/{crm['id']}/edit/", "url")
        first.save(url=f"{receiver.url}/v2")
        second.save(timeout_seconds="99")
        saved = owner.get("connectors", crm)
        assert (saved["url"], saved["timeout_seconds"]) == (f"{receiver.url}/v2", 99)

    def test_a_secret_is_not_saved_for_an_address_that_its_person_never_saw(self, owner, crm, receiver):
        first, second = two_tabs(owner, f"settings/connectors/{crm['id']}/edit/", "url")
        first.save(url=f"{receiver.url}/v2")
        refused = second.save(secret="another-secret-0123456789")
        assert f"Theirs: <strong>{receiver.url}/v2</strong>" in refused.text
        assert "another-secret" not in refused.text

    @pytest.fixture
    def action_path(self, owner, crm):
        return re.search(r"settings/actions/[^/]+/", owner.read(f"settings/connectors/{crm['id']}/"))[0]

    def test_a_new_description_keeps_a_raised_risk(self, owner, crm, action_path):
        first, second = two_tabs(owner, action_path, "risk")
        first.save(risk="destructive")
        second.save(description="Sends a message")
        saved = owner.get("connectors", crm)["actions"][0]
        assert (saved["risk"], saved["description"]) == ("destructive", "Sends a message")

    def test_a_risk_is_not_lowered_for_a_request_that_changed_meanwhile(self, owner, crm, action_path):
        first, second = two_tabs(owner, action_path, "risk")
        first.save(method="DELETE")
        assert "Theirs: <strong>DELETE</strong>" in second.save(risk="read").text
        assert owner.get("connectors", crm)["actions"][0]["risk"] == "publish"


class TestPeopleOfATeam:
    @pytest.fixture
    def reviewer(self, acme):
        return str(acme.hire("reviewer").member.pk)

    def test_adding_someone_again_does_not_stop_them_reviewing(self, owner, office, reviewer):
        first, second = two_tabs(owner, f"teams/{office.team['id']}/", "member")
        first.save(member=reviewer, is_reviewer="on")
        assert "on this team meanwhile" in second.save(member=reviewer).text
        assert owner.all("team-members")[0]["is_reviewer"]

    def test_a_stale_row_does_not_put_back_someone_who_was_taken_off(self, owner, office, reviewer):
        place = owner.add("team-members", team=office.team["id"], member=reviewer)
        row = open_form(owner, f"teams/{office.team['id']}/", "member")
        owner.delete("team-members", place)
        assert "off this team meanwhile" in row.save(is_reviewer="on").text
        assert owner.all("team-members") == []

    def test_a_row_names_a_reviewer_and_says_when_their_role_no_longer_lets_them(
        self, owner, office, reviewer
    ):
        owner.add("team-members", team=office.team["id"], member=reviewer)
        open_form(owner, f"teams/{office.team['id']}/", "member").save(is_reviewer="on")
        owner.change("members", {"id": reviewer}, role="member")
        assert "until they have the reviewer role again" in owner.read(f"teams/{office.team['id']}/")


@pytest.mark.parametrize(
    ("path", "collection", "prefix"),
    [("settings/tokens/", "tokens", "tu_"), ("settings/channels/new/", "channels", "whsec_")],
)
def test_a_new_secret_is_shown_once_and_a_reload_makes_no_second_one(
    owner, receiver, path, collection, prefix
):
    before = len(owner.all(collection))
    shown = open_form(owner, path, "name").save(name="Reports", kind="webhook", url=receiver.url)
    assert f'value="{prefix}' in shown.text
    assert shown.wsgi_request.method == "GET"
    assert f'value="{prefix}' not in owner.browser.get(shown.wsgi_request.path).text
    assert len(owner.all(collection)) == before + 1
