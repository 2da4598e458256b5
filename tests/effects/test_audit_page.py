"""What the journal shows of its entries, and to whom."""

import csv
import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from governance.proposals.models import Proposal
from teamup.ground.actors import Actor
from teamup.ground.journal.writer import record
from tests.support.cast import Company, work
from tests.support.pages import forms_in
from tests.support.receiver import seat_outsider


@pytest.fixture
def agent(owner, office, crm):
    return seat_outsider(owner, office.team)


@pytest.fixture
def card(office):
    return office.card()


@pytest.fixture
def refund(agent, card):
    arguments = {"reason": "The bike was broken. " * 50, "amount": 9071}
    return agent.add("proposals", action="crm__send", arguments=arguments, work_item=card["id"])


def downloaded(response):
    return b"".join(response.streaming_content).decode("utf-8-sig")


def amounts(person):
    """The first of the arguments of each entry that has any, by its code."""
    return {
        one["code"]: one["arguments"].split(" · ")[0] for one in person.all("journal") if one["arguments"]
    }


class TestArguments:
    def test_an_approval_says_what_was_approved(self, owner, refund):
        owner.approve(refund, arguments={"amount": 450})
        assert "amount: 450" in owner.read("audit/?action=review.edited")
        assert amounts(owner) == {"proposal.made": "amount: 9071", "review.edited": "amount: 450"}
        table = csv.DictReader(downloaded(owner.open("audit/?action=review.edited&as=csv")).splitlines())
        assert [row["arguments"] for row in table] == ["amount: 450"]
        signed = json.loads(downloaded(owner.open("audit/?action=review.edited&as=jsonl")))
        assert signed["content"]["arguments"] == "amount: 450"

    @pytest.fixture
    def record_as_released(self, acme, owner):
        """Writes an entry with a fingerprint and no arguments, as version 0.1 did."""

        def write(code, shown):
            with acme.scope():
                proposal = Proposal.objects.get()
                facts = {
                    "action": proposal.action,
                    "seat": proposal.seat_name,
                    "fingerprint": shown["fingerprint"],
                }
                record(Actor.system(), code, proposal, chain=proposal.source, note="", **facts)
            return owner.all("journal")[-1]

        return write

    def test_an_older_entry_shows_the_arguments_of_its_own_time(
        self, acme, owner, refund, record_as_released
    ):
        owner.rule("hold", approvals=2)
        entries = [record_as_released("review.approved", refund)]
        first_edit = owner.approve(refund, arguments={"amount": 450})
        entries.append(record_as_released("review.edited", first_edit))
        second_edit = acme.hire("admin").approve(first_edit, arguments={"amount": 40})
        entries.append(record_as_released("review.edited", second_edit))
        now = {one["id"]: one["arguments"].split(" · ")[0] for one in owner.all("journal")}
        assert [now[entry["id"]] for entry in entries] == ["amount: 9071", "amount: 450", "amount: 40"]

    def test_erasing_the_card_erases_them(self, owner, card, refund, record_as_released):
        record_as_released("review.rejected", refund)
        owner.reject(refund)
        assert amounts(owner)
        owner.do("work-items", card, "erase")
        assert amounts(owner) == {}
        assert "amount" not in owner.read("audit/") + downloaded(owner.send("GET", "journal/export/"))


def test_entries_link_to_what_still_exists(owner, office, give):
    card = give("A plan")
    gone = office.card(title="Gone")
    owner.delete("work-items", gone)
    (proposal,) = owner.held()
    budget = owner.add("budgets", unit="usd", limit="5")
    page = owner.read("audit/")
    paths = [f"cards/{card['id']}", f"proposals/{proposal['id']}", f"runs/{proposal['run']}"]
    for path in (*paths, f"settings/budgets/{budget['id']}"):
        assert f'href="/o/acme/{path}/"' in page
    assert f"cards/{gone['id']}" not in page
    assert owner.all("journal", action="proposal.made")[0]["url"].endswith(f"/{paths[1]}/")


class TestFilters:
    def test_they_offer_budgets_and_what_was_deleted(self, acme, owner, agent, refund):
        owner.add("budgets", unit="usd", limit="5")
        owner.delete("seats", agent.seat)
        owner.delete("teams", owner.add("teams", name="Old"))
        admin = acme.hire("admin")
        admin.add("teams", name="New")
        owner.delete("members", {"id": admin.member.pk})
        page = owner.read("audit/")
        for label in ("Budget created", "Elsewhere (deleted)", "Old (deleted)", "Sample Admin (removed)"):
            assert f">{label}</option>" in page
        assert "proposed crm__send" in owner.read(f"audit/?actor=agent:{agent.seat['id']}")

    def test_every_entry_is_offered_and_nothing_of_another_organization(self, owner, refund):
        Company("globex").owner.add("budgets", unit="usd", limit="5")
        page = owner.read("audit/")
        for entry in owner.all("journal"):
            for name in ("actor", "team", "code", "action"):
                assert f'<option value="{entry[name]}"' in page
        assert "budget.created" not in page

    def test_a_link_to_a_kind_with_no_entries_is_no_error(self, owner):
        page = owner.read("audit/?action=stop.set")
        assert ("No entry matches" in page, 'class="problem"' in page) == (True, False)

    def test_the_pages_days_are_the_organizations_and_the_apis_are_utc_unless_asked(self, owner):
        owner.expect("PATCH", "organization/profile/", {"time_zone": "Pacific/Kiritimati"})
        made = datetime.fromisoformat(owner.all("journal")[0]["created_at"])
        day = made.astimezone(ZoneInfo("Pacific/Kiritimati")).date()
        assert "created the organization" in owner.read(f"audit/?since={day}&until={day}")
        assert owner.all("journal", since=day, until=day, time_zone="Pacific/Kiritimati")
        # That zone is 25 hours ahead of this one, so the two never share a date.
        assert not owner.all("journal", since=day, until=day, time_zone="Pacific/Pago_Pago")
        owner.refused(400, "GET", "journal/?time_zone=Nowhere")


class TestAnAuditor:
    @pytest.fixture
    def auditor(self, acme, owner):
        viewer = acme.hire("viewer")
        owner.change("members", {"id": viewer.member.pk}, reads_journal=True)
        return viewer

    def test_reads_exports_and_verifies_and_changes_nothing(self, auditor, owner):
        assert 'href="/o/acme/audit/"' in auditor.read("inbox/")
        for path in ("", "csv/", "export/", "checkpoints/"):
            assert auditor.send("GET", f"journal/{path}").status_code == 200
        auditor.add("verifications")
        work()
        assert "entries verify" in auditor.read("audit/")
        auditor.refused(403, "POST", "journal/checkpoints/")
        auditor.refused(403, "POST", "teams/", {"name": "Mine"})
        assert auditor.open("settings/connectors/").status_code == 403

    def test_is_offered_only_links_that_open(self, auditor, owner, office, give, crm):
        public = give("A plan")
        private = owner.add("teams", name="Legal", is_private=True)
        hidden = owner.add("work-items", team=private["id"], title="Lawsuit")
        owner.add("budgets", unit="usd", limit="5")
        owner.rule("hold")
        urls = {one["url"] for one in auditor.all("journal")} - {None}
        assert any(public["id"] in url for url in urls)
        assert not any(hidden["id"] in url for url in urls)
        assert {auditor.browser.get(url, follow=True).status_code for url in urls} == {200}

    def test_an_admin_gives_and_ends_it_on_the_members_page(self, acme, owner):
        viewer = acme.hire("viewer")
        viewer.refused(403, "PATCH", f"members/{viewer.member.pk}/", {"reads_journal": True})
        (button,) = [one for one in forms_in(owner.open("settings/members/")) if "/journal/" in one.action]
        for wanted, status in (("yes", 200), ("yes", 200), ("no", 403)):
            button.save(reads_journal=wanted)
            assert (viewer.open("audit/").status_code, viewer.send("GET", "journal/").status_code) == (
                status,
                status,
            )
        assert [one["code"] for one in owner.all("journal")][-2:] == [
            "member.journal_granted",
            "member.journal_revoked",
        ]
