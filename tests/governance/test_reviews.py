from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection

from tests.support.api import Office
from tests.support.cast import Company, work
from tests.support.model import call

SUBTASKS = call("create_subtasks", titles=["Build it", "Blog about it"])


def item_path(person):
    return f"inbox/{person.all('inbox-items')[0]['id']}/"


def test_an_edit_is_what_runs_and_the_model_is_told(owner, office, model, give):
    card = give(SUBTASKS)
    decided = owner.approve(*owner.held(), arguments={"titles": ["Build it", "Test it"]}, note="No blogs.")
    work()
    assert office.children(card) == ["Build it", "Test it"]
    assert decided["original_arguments"] == {"titles": ["Build it", "Blog about it"]}
    (told,) = model.results()
    assert (told["edited_arguments"], told["reviewer_note"]) == (decided["arguments"], "No blogs.")


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        ({"fingerprint": "0" * 64}, 409, "stale_fingerprint"),
        ({"arguments": {"titles": []}}, 400, "arguments.titles"),
        ({"arguments": {"titles": ["One"], "work_item": "PRO-9"}}, 400, "arguments.work_item"),
        ({"note": "x" * 2001}, 400, "note"),
    ],
)
def test_a_bad_approval_changes_nothing(owner, give, body, status, named):
    give(SUBTASKS)
    (held,) = owner.held()
    error = owner.refused(
        status, "POST", f"proposals/{held['id']}/approve/", {"fingerprint": held["fingerprint"]} | body
    )
    assert named in (error["code"], *error["fields"])
    assert owner.held() == [held]


def test_a_reviewer_decides_only_for_a_team_that_names_them(acme, owner, office, give):
    give(SUBTASKS)
    reviewer, (held,) = acme.hire("reviewer"), owner.held()
    reviewer.refused(403, "POST", f"proposals/{held['id']}/reject/", {})
    assert reviewer.submit(item_path(owner), decision="reject", fingerprint="x").status_code == 403
    assert "Nothing needs you" in reviewer.read("inbox/")

    owner.add("team-members", team=office.team["id"], member=str(reviewer.member.pk), is_reviewer=True)
    assert "wants to create sub-tasks" in reviewer.read("inbox/")
    assert reviewer.approve(held)["status"] == "executed"


def test_two_reviewers_at_once_cause_one_effect(committed, model):
    company = Company("acme")
    office, people = (
        Office(company.owner, model),
        [company.hire("admin", name) for name in ("first", "second")],
    )
    model.will(SUBTASKS)
    card = office.card(office.seat())
    work()
    (held,), together = company.owner.held(), Barrier(2)

    def click(person):
        together.wait()
        try:
            return person.send(
                "POST", f"proposals/{held['id']}/approve/", {"fingerprint": held["fingerprint"]}
            )
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        won, lost = sorted(pool.map(click, people), key=lambda response: response.status_code)
    assert (won.status_code, lost.status_code) == (200, 409)
    assert won.json()["reviews"][0]["reviewer_name"] in lost.json()["error"]["message"]
    assert len(office.children(card)) == 2


class TestInboxPage:
    def test_the_slower_reviewer_is_told_who_decided_and_keeps_their_text(self, acme, owner, give):
        give(SUBTASKS)
        (held,) = owner.held()
        acme.hire("admin").approve(held)
        typed = {"argument-titles": "MY-EDIT", "note": "MY-NOTE"}
        text = owner.submit(item_path(owner), decision="edit", fingerprint=held["fingerprint"], **typed).text
        assert all(words in text for words in ("Sample Admin has already approved", "MY-EDIT", "MY-NOTE"))

    def test_a_refused_edit_names_the_field_and_keeps_what_was_typed(self, owner, give):
        give(SUBTASKS)
        (held,) = owner.held()
        page = owner.submit(
            item_path(owner),
            decision="edit",
            fingerprint=held["fingerprint"],
            **{"argument-titles": "x" * 301},
        )
        assert page.context["editor"].errors == {"titles": ["At most 300 characters."]}
        assert "x" * 301 in page.text

    def test_a_form_sent_back_untouched_is_no_edit(self, owner, give):
        give(call("comment", body="\nOne\nTwo  \n"))
        (held,) = owner.held()
        owner.submit(
            item_path(owner),
            decision="edit",
            fingerprint=held["fingerprint"],
            **{"argument-body": "One\r\nTwo  \r\n"},
        )
        assert (owner.get("proposals", held)["reviews"][0]["decision"], owner.all("memories")) == (
            "approved",
            [],
        )

    def test_markup_and_invisible_characters_are_shown_as_text(self, owner, give):
        give(
            call(
                "comment",
                body="<script>x</script> <b hx-get=/>a\u200bb ![i](https://a.example/i.png) "
                + "z" * 50_000
                + "END",
            )
        )
        text = owner.read(item_path(owner))
        assert all(shown in text for shown in ("&lt;script&gt;", "U+200B", "zEND", "invisible characters"))
        assert not any(live in text for live in ("<script>x", "<b hx-get", 'src="https://a.example'))

    def test_deciding_opens_the_next_item_and_the_history_keeps_it(self, owner, give):
        for number in range(3):
            give(call("comment", body=f"Comment {number}"))
        page = owner.submit(item_path(owner), decision="approve", fingerprint=owner.held()[0]["fingerprint"])
        assert (page.context["proposal"].arguments, len(page.context["items"])) == ({"body": "Comment 1"}, 2)
        assert "Comment 0" in owner.read("inbox/?show=decided")


class TestLessons:
    def test_a_correction_reaches_a_seat_with_the_same_skill_and_not_another_team(
        self, owner, office, model, give
    ):
        office.skill("planning")
        give(SUBTASKS, skills=["planning"])
        decided = owner.reject(*owner.held(), note="Leave marketing out of this plan.")
        work()
        (lesson,) = owner.all("memories")
        assert (lesson["kind"], lesson["id"]) == ("lesson", decided["reviews"][0]["lesson"])
        assert "wants to create sub-tasks" in owner.read(f"memories/{lesson['id']}/")

        give(card={"title": "Export invoices"}, skills=["planning"])
        assert "Leave marketing out of this plan." in model.text()
        give(card={"title": "Repaint the office"}, skills=["planning"])
        assert "marketing" not in model.text()
        finance = Office(owner, model, "Finance")
        finance.card(finance.seat(skills=["planning"]), title="Export invoices")
        work()
        assert "marketing" not in model.text()

    def test_an_edit_without_a_note_is_described(self, owner, give):
        give(SUBTASKS)
        owner.approve(*owner.held(), arguments={"titles": ["Build it", "Test it"]})
        assert "“Blog about it” became “Test it”" in owner.all("memories")[0]["text"]

    def test_a_plain_approval_or_a_silent_rejection_teaches_nothing(self, owner, give):
        give([SUBTASKS, call("comment", body="Hi")])
        first, second = owner.held()
        owner.approve(first, note="Nice.")
        owner.reject(second)
        assert owner.all("memories") == []
