"""Editing and deleting comments, and renaming and deleting documents."""

import gzip
import json

import pytest

from tests.releases.freeze import RELEASES
from tests.support.api import Api
from tests.support.cast import work
from tests.support.model import call
from tests.support.pages import form_in, open_form


@pytest.fixture
def card(office):
    return office.card()


@pytest.fixture
def member(acme):
    return acme.hire("member")


@pytest.fixture
def spec(owner, card):
    return owner.add("documents", work_item=card["id"], title="Spec", body="One")


def path_of(comment):
    return f"comments/{comment['id']}/"


def test_an_author_edits_and_deletes_a_comment_on_its_page(owner, member, office, card):
    comment = member.add("comments", work_item=card["id"], body="Teh plan")
    form = open_form(member, f"{path_of(comment)}edit/", "body")
    assert "edited" not in form.save().text
    assert "edited" in form.save(body="The plan").text
    assert office.comments(card) == ["The plan"]
    member.submit(f"{path_of(comment)}delete/")
    assert office.comments(card) == []
    audit = owner.read("audit/")
    assert f"edited a comment on {card['key']}" in audit
    assert f"deleted a comment on {card['key']}" in audit


def test_an_author_edits_and_deletes_a_comment_by_api(member, office, card):
    comment = member.add("comments", work_item=card["id"], body="Teh plan")
    assert comment["edited_at"] is None
    assert member.change("comments", comment, body="The plan")["edited_at"]
    assert "body" in member.refused(400, "PATCH", path_of(comment), {"body": " "})["fields"]
    member.refused(400, "PATCH", path_of(comment), {"work_item": office.card()["id"]})
    member.delete("comments", comment)
    assert office.comments(card) == []


def test_two_edits_of_a_comment_clash(member, office, card):
    comment = member.add("comments", work_item=card["id"], body="One")
    stale = open_form(member, f"{path_of(comment)}edit/", "body")
    member.change("comments", comment, body="Two")
    refused = stale.save(body="Three")
    assert (office.comments(card), form_in(refused, "body").value("body")) == (["Two"], "Three")


def test_nobody_rewords_anothers_comment_and_only_an_admin_deletes_it(acme, owner, member, office, give):
    card = give(call("comment", body="An agent's"), autonomy="gated")
    member.add("comments", work_item=card["id"], body="A colleague's")
    namesake = acme.hire("member", "namesake")
    namesake.user.name = member.user.name
    namesake.user.save()
    assert "Delete comment" not in namesake.read(f"cards/{card['id']}/")
    assert "Edit comment" not in owner.read(f"cards/{card['id']}/")
    by_agent, by_colleague = owner.all("comments")
    for comment in (by_agent, by_colleague):
        for person in (owner, namesake):
            person.refused(403, "PATCH", path_of(comment), {"body": "Reworded"})
            assert person.submit(f"{path_of(comment)}edit/", body="Reworded").status_code == 403
        namesake.refused(403, "DELETE", path_of(comment))
        assert namesake.submit(f"{path_of(comment)}delete/").status_code == 403
        owner.delete("comments", comment)
    assert office.comments(card) == []


def test_an_edit_starts_no_agent_and_the_reviewer_still_reads_what_was_asked(owner, office, model, card):
    office.seat()
    model.will(call("comment", body="Done"))
    comment = office.say(card, "@writer refund ten")
    work()
    owner.change("comments", comment, body="@writer refund twenty")
    work()
    assert len(owner.all("runs")) == 1
    item = f"inbox/{owner.open_items()[0]['id']}/"
    assert "refund ten" in owner.read(item)
    owner.delete("comments", comment)
    assert "refund ten" in owner.read(item)


def test_a_run_whose_comment_was_deleted_is_not_tried_again_as_the_cards_task(owner, office, give):
    card = give("Done.", autonomy="autonomous")
    comment = office.say(card, "@writer why?")
    run = owner.run_of(card)
    owner.do("runs", run, "cancel")
    owner.delete("comments", comment)
    owner.refused(409, "POST", f"runs/{run['id']}/retry/")


def test_a_comment_stored_by_the_first_release_is_its_authors_to_edit(install):
    folder = RELEASES / "0.1.0"
    installation = install(fresh=True, **json.loads((folder / "sample-keys.json").read_text()))
    installation.run("restore", str(folder / "backup.zip")).check_returncode()
    token = json.loads(gzip.decompress((folder / "seen.json.gz").read_bytes()))["token"]
    api = Api("sample", token, installation.serve().url)
    (comment,) = api.all("comments")
    assert api.change("comments", comment, body="Thank you.")["body"] == "Thank you."


def test_a_document_is_renamed_and_deleted_on_its_page(owner, member, card, spec):
    open_form(member, f"documents/{spec['id']}/edit/", "title").save(title="Plan")
    renamed = owner.get("documents", spec)
    assert (renamed["title"], renamed["version"]) == ("Plan", 1)
    member.submit(f"documents/{spec['id']}/delete/")
    assert owner.all("documents") == []
    audit = owner.read("audit/")
    assert f"renamed “Spec” on {card['key']} to “Plan”" in audit
    assert f"deleted “Plan” from {card['key']}" in audit


def test_a_document_is_renamed_and_deleted_by_api(member, spec):
    changed = member.change("documents", spec, title="Plan", body="Two", based_on=1)
    assert (changed["title"], changed["version"]) == ("Plan", 2)
    member.refused(
        409, "PATCH", f"documents/{spec['id']}/", {"title": "Late", "body": "Three", "based_on": 1}
    )
    assert member.get("documents", spec) == changed
    member.delete("documents", spec)
    assert member.all("documents") == []


def test_a_rename_to_a_title_in_use_is_refused_and_keeps_what_was_typed(owner, card, spec):
    owner.add("documents", work_item=card["id"], title="Plan", body="Other")
    refused = open_form(owner, f"documents/{spec['id']}/edit/", "title").save(title="Plan", body="Two")
    assert "Another document already has this title." in refused.text
    assert form_in(refused, "body").value("body") == "Two"
    assert owner.get("documents", spec) == spec


@pytest.mark.parametrize(
    ("proposed", "new_title", "news", "afterwards"),
    [
        ("Spec", "Plan", "renamed “Spec” on PRO-1 to “Plan”", [("Plan", 1), ("Spec", 1)]),
        ("Plan", "Plan", "renamed “Spec” on PRO-1 to “Plan”", [("Plan", 2)]),
        ("Spec", None, "deleted “Spec”", [("Spec", 1)]),
    ],
)
def test_a_held_proposal_says_that_its_document_was_renamed_or_deleted(
    owner, office, model, card, spec, proposed, new_title, news, afterwards
):
    model.will(call("write_document", title=proposed, body="The agent's"))
    owner.change("work-items", card, seat=office.seat()["id"])
    work()
    if new_title:
        owner.change("documents", spec, title=new_title)
    else:
        owner.delete("documents", spec)
    (item,) = owner.open_items()
    assert news in owner.read(f"inbox/{item['id']}/")
    owner.approve(owner.held()[0])
    work()
    assert [(one["title"], one["version"]) for one in owner.all("documents")] == afterwards
