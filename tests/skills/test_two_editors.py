"""Two admins at one skill, and what becomes of its draft."""

import pytest

from tests.support.api import encoded
from tests.support.files import skill_text
from tests.support.pages import form_in, forms_in, open_form


def text(body):
    return skill_text("tone", body)


@pytest.fixture
def skill(owner):
    return owner.add("skills", source=text("Be brief."))


@pytest.fixture
def page(skill):
    return f"skills/{skill['id']}/"


@pytest.fixture
def tabs(acme, owner, page):
    return open_form(owner, f"{page}edit/", "source"), open_form(acme.hire("admin"), f"{page}edit/", "source")


@pytest.fixture
def numbers(owner, skill):
    """The published version's, and the draft's."""
    return lambda: tuple(map(owner.get("skills", skill).get, ("version", "draft")))


def publish_button(person, path):
    (form,) = [
        one for one in forms_in(person.open(path)) if "/skills/" in one.action and "delete" not in one.action
    ]
    return form


@pytest.mark.parametrize("first", [{}, {"draft": ""}], ids=["published", "drafted"])
@pytest.mark.parametrize("second", [{}, {"draft": ""}], ids=["publishes", "drafts"])
def test_the_second_edit_is_shown_the_first_and_keeps_its_text(owner, page, tabs, first, second):
    tabs[0].save(source=text("Be brief. Say rider."), **first)
    refused = tabs[1].save(source=text("Be brief. Sign off."), **second)
    assert "Say rider" in refused.text
    assert "Sign off." in form_in(refused, "source").value("source")
    assert len(owner.all(f"{page}versions")) == 2

    form_in(refused, "source").save(source=text("Be brief. Say rider. Sign off."), **second)
    assert "Say rider. Sign off." in owner.all(f"{page}versions")[-1]["source"]


def test_an_untouched_tab_does_not_publish_a_colleagues_draft(tabs, numbers):
    tabs[0].save(source=text("Half a thought"), draft="")
    refused = tabs[1].save()
    assert "Sample Owner saved version 2 of tone meanwhile" in refused.text
    assert numbers() == (1, 2)
    form_in(refused, "source").save()
    assert numbers() == (2, None)


def test_saving_no_change_makes_no_version(tabs, numbers):
    assert "no new version" in tabs[0].save().text
    assert numbers() == (1, None)


def test_publish_does_not_publish_a_newer_draft_than_the_page_showed(owner, skill, page, numbers):
    owner.change("skills", skill, source=text("Be kind."), is_draft=True)
    button = publish_button(owner, page)
    owner.change("skills", skill, source=text("Half a thought"), is_draft=True)
    assert "saved version 3 of tone meanwhile" in button.save().text
    assert numbers() == (1, 3)


def test_a_rollback_leaves_the_draft_waiting_and_it_can_still_be_published(owner, skill, page, numbers):
    owner.change("skills", skill, source=text("Be rude."))
    owner.change("skills", skill, source=text("Be kind."), is_draft=True)
    rolled_back = publish_button(owner, f"{page}?version=1").save()
    assert numbers() == (4, 3)
    assert "A draft waits" in rolled_back.text
    assert "Be kind." in open_form(owner, f"{page}edit/", "source").value("source")
    assert "written before the rollback" in owner.read(f"{page}?version=3")

    publish_button(owner, f"{page}?version=3").save()
    assert numbers() == (5, None)
    assert "Be kind." in owner.get("skills", skill)["source"]


def test_an_edit_of_the_draft_does_not_undo_a_rollback_unseen(owner, skill, page, numbers):
    owner.change("skills", skill, source=text("Be rude."))
    owner.change("skills", skill, source=text("Be rude. Say rider."), is_draft=True)
    tab = open_form(owner, f"{page}edit/", "source")
    owner.do("skills", skill, "publish", version=1)
    assert "saved version 4 of tone meanwhile" in tab.save(source=text("Be rude. Say riders.")).text
    assert numbers() == (4, 3)


def test_an_import_does_not_replace_a_version_that_its_preview_did_not_show(owner, skill, numbers):
    staged = owner.add("skill-imports", name="SKILL.md", content=encoded(text("Be kind.").encode()))
    preview = open_form(owner, f"skills/import/{staged['id']}/", "key")
    owner.change("skills", skill, source=text("Say rider."))
    assert "saved version 2 of tone meanwhile" in preview.save().text
    seen = {one["key"]: one["base_version"] for one in staged["skills"]}
    owner.refused(409, "POST", f"skill-imports/{staged['id']}/confirm/", {"base_versions": seen})
    assert numbers() == (2, None)

    open_form(owner, f"skills/import/{staged['id']}/", "key").save()
    assert numbers() == (3, None)


def test_a_script_can_name_the_version_that_it_read(owner, skill, page, numbers):
    owner.change("skills", skill, source=text("Say rider."), base_version=1)
    stale = owner.refused(409, "PATCH", page, {"source": text("Sign off."), "base_version": 1})
    owner.refused(409, "POST", f"{page}publish/", {"version": 1, "base_version": 1})
    assert (stale["code"], numbers()) == ("stale_version", (2, None))
