"""An error page gives back what was typed into the form that led to it."""

from tests.support.api import KEY
from tests.support.pages import open_form

TYPED = "An hour of <work>."
SHOWN = "An hour of &lt;work&gt;.</textarea>"


def test_the_text_for_a_deleted_card_is_given_back(owner, office):
    card = office.card()
    edit = open_form(owner, f"cards/{card['id']}/edit/", "description")
    comment = open_form(owner, f"cards/{card['id']}/", "body")
    owner.delete("work-items", card)
    for page in (edit.save(description=TYPED), comment.save(body=TYPED)):
        assert page.status_code == 404
        assert "This has been deleted" in page.text
        assert SHOWN in page.text


def test_the_text_for_a_deleted_document_is_given_back(owner, office):
    document = owner.add("documents", work_item=office.card()["id"], title="Notes", body="First")
    form = open_form(owner, f"documents/{document['id']}/edit/", "body")
    owner.delete("documents", document)
    assert SHOWN in form.save(body=TYPED).text


def test_the_text_for_a_deleted_skill_is_given_back(owner, office):
    skill = office.skill("greeting")
    form = open_form(owner, f"skills/{skill['id']}/edit/", "source")
    owner.delete("skills", skill)
    assert SHOWN in form.save(source=TYPED).text


def test_a_secret_is_not_given_back(owner, office):
    form = open_form(owner, f"settings/models/{office.connection['id']}/", "api_key")
    owner.delete("model-connections", office.connection)
    page = form.save(name=TYPED, api_key=KEY)
    assert SHOWN in page.text
    assert KEY not in page.text


def test_a_post_that_passed_no_csrf_check_is_not_given_back(owner):
    page = owner.browser.post("/no/such/page/", {"body": TYPED})
    assert page.status_code == 404
    assert SHOWN not in page.text
