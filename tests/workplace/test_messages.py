"""A refusal names its field for a program or a model, and not for a person."""

import pytest

from teamup.ground.errors import Invalid
from tests.support.model import call


def test_a_toast_has_no_field_name_and_the_api_still_has(acme, owner, office):
    member = str(acme.hire("member").member.pk)
    page = owner.submit(f"teams/{office.team['id']}/people/", member=member, is_reviewer="on").text
    assert '<p class="grow">Sample Member is a member.' in page

    asked = {"team": office.team["id"], "member": member, "is_reviewer": True}
    error = owner.refused(400, "POST", "team-members/", asked)
    assert error["message"] == f"is_reviewer: {error['fields']['is_reviewer'][0]}"


def test_a_wrong_confirmation_does_not_name_the_slug_field(owner):
    assert '<p class="grow">To delete it, give acme.' in owner.submit("settings/data/delete/", slug="x").text


def test_the_model_is_still_told_which_argument_is_wrong(give, model):
    give(call("comment", body=" "), "Done.")
    assert "body: Must not be blank." in str(model.requests[-1])


@pytest.mark.parametrize(
    ("refusal", "words"),
    [
        (Invalid.of({"due_on": ["Enter a valid date."]}), "Due on: Enter a valid date."),
        (Invalid.of({"agent.is_enabled": ["Must be true or false."]}), "Enabled: Must be true or false."),
        (Invalid.field("arguments.titles.0", "Must not be blank."), "Titles: Must not be blank."),
        (Invalid("Choose a file."), "Choose a file."),
    ],
)
def test_a_note_that_needs_its_field_gets_a_label(refusal, words):
    assert refusal.for_people == words
