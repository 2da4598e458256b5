import re
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from teamup.ground.models import User
from teamup.members.accounts import setup_link
from teamup.members.commands import org_create
from teamup.members.models import Invitation
from tests.support.cast import PASSWORD, Company, work

FIRST = {"name": "Sample First", "email": "first@acme.example", "password": PASSWORD, "organization": "Acme"}


def test_the_setup_link_makes_one_operator_once(db, client):
    assert client.post("/setup/guess/", FIRST).status_code == 404
    assert client.post(setup_link(), FIRST).url == "/o/acme/"
    assert Client().post(setup_link(), FIRST | {"email": "second@acme.example"}).status_code == 404
    assert list(User.objects.values_list("email", "is_operator")) == [("first@acme.example", True)]


def test_a_superuser_from_manage_py_signs_in_and_makes_an_organization(db, client, monkeypatch):
    monkeypatch.setenv("DJANGO_SUPERUSER_PASSWORD", PASSWORD)
    call_command("createsuperuser", email="Root@acme.example", interactive=False, verbosity=0)
    client.post("/accounts/login/", {"login": "root@ACME.example", "password": PASSWORD})
    assert client.get("/").url == "/organizations/new/"
    assert "No worker is running" in client.post("/organizations/new/", {"name": "Acme"}, follow=True).text


def test_guessing_passwords_is_throttled(owner, client):
    for _ in range(6):
        client.post("/accounts/login/", {"login": owner.user.email, "password": "guess"})
    assert (
        "Too many failed"
        in client.post("/accounts/login/", {"login": owner.user.email, "password": PASSWORD}).text
    )


def test_a_password_is_reset_by_mail(owner, client, settings, mailoutbox):
    settings.TEAMUP_SENDS_MAIL, settings.TEAMUP_PUBLIC_URL = True, "http://localhost"
    client.post("/accounts/password/reset/", {"email": owner.user.email})
    work()
    link = re.search(r"http://localhost/\S+", mailoutbox[0].body)[0]
    client.post(client.get(link).url, {"password1": "another password", "password2": "another password"})
    assert User.objects.get().check_password("another password")
    assert "no longer works" in Client().get(link, follow=True).text


def test_without_mail_the_pages_say_so(owner, client):
    assert "sends no mail" in client.get("/accounts/password/reset/").text
    page = owner.submit("settings/members/", email="new@acme.example", role="member").text
    assert "No mail is sent" in page
    assert owner.all("invitations")[0]["link"] in page


class TestInvitations:
    def test_a_mailed_link_makes_an_account_with_the_role_once(self, owner, client, settings, mailoutbox):
        settings.TEAMUP_SENDS_MAIL = True
        link = owner.add("invitations", email="New@acme.example", role="reviewer")["link"]
        work()
        assert link in mailoutbox[0].body
        client.post(link, {"name": "Sample New", "password": PASSWORD})
        joined = owner.all("members")[-1]
        assert (joined["email"], joined["role"]) == ("new@acme.example", "reviewer")
        assert client.get(link).status_code == 404

    def test_a_link_cannot_take_over_an_existing_account(self, owner, client):
        outsider = Company("globex").owner
        link = owner.add("invitations", email=outsider.user.email)["link"]
        client.post(link, {"name": "Thief", "password": "a thief's password"})
        owner.browser.post(link)
        assert len(owner.all("members")) == 1
        outsider.browser.post(link)
        assert len(owner.all("members")) == 2
        assert User.objects.get(pk=outsider.user.pk).check_password(PASSWORD)

    def test_an_expired_link_is_refused(self, acme, owner, client):
        link = owner.add("invitations", email="new@acme.example")["link"]
        with acme.scope():
            Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
        assert client.get(link).status_code == 404

    @pytest.mark.parametrize("demote", [True, False])
    def test_it_ends_with_the_inviters_right_to_make_it(self, acme, owner, client, demote):
        admin = acme.hire("admin")
        link, row = (
            admin.add("invitations", email="new@acme.example", role="admin")["link"],
            {"id": admin.member.pk},
        )
        owner.change("members", row, role="member") if demote else owner.delete("members", row)
        assert client.get(link).status_code == 404


def test_only_an_owner_manages_owners(acme, owner):
    admin = acme.hire("admin")
    owner.add("invitations", email="boss@acme.example", role="owner")
    assert admin.all("invitations") == []
    admin.refused(403, "POST", "invitations/", {"email": "x@acme.example", "role": "owner"})
    admin.refused(403, "PATCH", f"members/{admin.member.pk}/", {"role": "owner"})
    admin.refused(403, "DELETE", f"members/{owner.member.pk}/")


def test_the_last_owner_can_neither_leave_nor_step_down(acme, owner):
    path = f"members/{owner.member.pk}/"
    assert owner.refused(409, "DELETE", path)["code"] == "last_owner"
    owner.refused(409, "PATCH", path, {"role": "admin"})
    acme.hire("owner", "second")
    assert owner.expect("PATCH", path, {"role": "admin"})["role"] == "admin"


def test_removing_a_member_ends_their_access_and_opens_their_seat(acme, owner, office):
    member = acme.hire("member")
    seat = owner.add("seats", team=office.team["id"], name="Lead", member=str(member.member.pk))
    assert (member.open("inbox/").status_code, seat["kind"]) == (200, "person")
    owner.delete("members", {"id": member.member.pk})
    member.refused(401, "GET", "teams/")
    assert (member.open("inbox/").status_code, owner.get("seats", seat)["kind"]) == (404, "open")


def test_a_token_has_its_holders_present_role_until_it_is_revoked(acme, owner):
    admin = acme.hire("admin")
    admin.add("teams", name="One")
    owner.change("members", {"id": admin.member.pk}, role="viewer")
    admin.refused(403, "POST", "teams/", {"name": "Two"})
    admin.delete("tokens", *admin.all("tokens"))
    admin.refused(401, "GET", "teams/")


def test_an_account_made_from_a_copied_link_gains_nothing_when_an_operator_names_its_address(owner, client):
    link = owner.add("invitations", email="new@globex.example")["link"]
    client.post(link, {"name": "Not the holder", "password": PASSWORD})
    assert client.get("/o/acme/inbox/").status_code == 200
    org_create(slug="globex", owner="new@globex.example", name="", as_json=True)
    assert client.get("/o/globex/inbox/").status_code == 302
