"""Corrections become a new version of their skill, if a rehearsal bears it out."""

import json
import os
from urllib.parse import urlsplit

import pytest

from assembler.learning.models import SkillOffer
from assembler.learning.skill_drafting import draft_skills_that_are_due
from teamup.ground.tenancy import operator_scope
from tests.support.cast import work
from tests.support.files import skill_text
from tests.support.model import call

DRAFT = json.dumps(
    {
        "changes": [{"summary": "Greet formally.", "corrections": [1, 2, 3, 4, 5, 99]}],
        "instructions": "Be formal.",
    }
)
FORMAL = call("comment", body="Dear rider")
CASUAL = call("comment", body="Hey you")
THANKS = call("comment", body="Thank you")


@pytest.fixture
def skill(owner, office, give):
    skill = office.skill("tone", "Be casual.")
    seat = office.seat(skills=["tone"])
    give(THANKS, seat=seat)
    owner.approve(owner.held()[0])
    work()
    for _ in range(5):
        give(CASUAL, seat=seat)
        owner.approve(
            owner.held()[0], arguments={"body": "Dear rider"}, note="Always greet Zebedee formally."
        )
        work()
    return skill


def an_hour_passes():
    with operator_scope():
        draft_skills_that_are_due()
    work()


def test_a_better_draft_is_offered_once_and_retires_its_lessons(owner, model, skill):
    model.will(DRAFT, *[FORMAL] * 5, THANKS)
    an_hour_passes()
    an_hour_passes()

    assert ("Be formal." in model.text(), "Zebedee" in model.text()) == (True, False)
    (item,) = owner.open_items()
    page = owner.read(f"inbox/{item['id']}/")
    for words in (
        "on 5 of 5; worse on none of 1",
        "Greet formally.",
        "Always greet Zebedee",
        "retires 1 lesson",
    ):
        assert words in page
    assert "Be casual." in owner.get("skills", skill)["source"]
    owner.submit(f"inbox/{item['id']}/", confirm="")
    assert owner.get("skills", skill)["source"].endswith("---\nBe formal.\n")
    assert [one["is_retired"] for one in owner.all("memories")] == [True]


def test_a_lesson_that_was_reworded_after_the_draft_is_kept(owner, model, skill):
    model.will(DRAFT, *[FORMAL] * 5, THANKS)
    an_hour_passes()
    owner.change("memories", owner.all("memories")[0], text="Greet formally, and quote the ticket.")

    (item,) = owner.open_items()
    owner.submit(f"inbox/{item['id']}/", confirm="")
    assert "Be formal." in owner.get("skills", skill)["source"]
    assert [one["is_retired"] for one in owner.all("memories")] == [False]


@pytest.mark.parametrize(
    "replies",
    [["Sure! Here are some ideas."], [DRAFT, *[CASUAL] * 5, THANKS], [DRAFT, *[FORMAL] * 5, "Zzz zzz"]],
    ids=["no draft", "no closer", "worse"],
)
def test_a_useless_draft_is_not_offered_or_paid_for_again(owner, model, skill, replies):
    before = len(model.requests)
    model.will(*replies)
    an_hour_passes()
    an_hour_passes()

    assert (owner.open_items(), len(model.requests) - before) == ([], len(replies))
    assert len(owner.all(f"skills/{skill['id']}/versions")) == 1


def test_an_admin_can_switch_it_off(owner, model, skill):
    owner.policy(drafts_skills=False)
    before = len(model.requests)
    an_hour_passes()

    assert len(model.requests) == before


def test_an_offer_overwrites_no_later_version_and_goes_with_its_lesson(owner, model, skill):
    model.will(DRAFT, *[FORMAL] * 5, THANKS)
    an_hour_passes()
    (item,) = owner.open_items()
    owner.change("skills", skill, source=skill_text("tone", "Be brief."))
    owner.submit(f"inbox/{item['id']}/", confirm="")
    assert ("Be brief." in owner.get("skills", skill)["source"], len(owner.open_items())) == (True, 1)

    owner.delete("memories", owner.all("memories")[0])
    assert owner.open_items() == []
    assert "Be formal." not in owner.read(f"inbox/{item['id']}/")


def test_a_rehearsal_answers_reads_from_the_recorded_run_and_marks_a_repeat(owner, office, model, give, shop):
    shop.connect(owner)
    steps = [call("shop__get_order", order_id="1001"), call("shop__refund", order_id="1001", cents=5)]
    seat = office.seat(actions=["shop__get_order", "shop__refund"])
    give(*steps, seat=seat)
    owner.reject(owner.held()[0])
    work()
    model.will(*steps)
    rehearsal = owner.add("rehearsals", seat=seat["id"], connection=office.connection["id"])
    work()

    assert ("Blue-Heron" in model.text(), len(shop.reads)) == (True, 1)
    assert "Repeats what was turned down" in owner.read(f"rehearsals/{rehearsal['id']}/")


@pytest.mark.live
def test_a_real_models_draft_is_offered_only_with_a_rehearsal_behind_it(acme, owner, skill, settings):
    url = os.environ["LIVE_BASE_URL"]
    settings.TEAMUP_EGRESS_ALLOW = [urlsplit(url).hostname]
    (connection,) = owner.all("model-connections")
    real = {"base_url": url, "model": os.environ["LIVE_MODEL"], "api_key": os.environ.get("LIVE_API_KEY", "")}
    owner.change("model-connections", connection, **real)
    an_hour_passes()
    with acme.scope():
        offer = SkillOffer.objects.get()
    print(f"The draft is {offer.status}. {offer.reason}\n{offer.body}")
    if offer.status == SkillOffer.Status.DROPPED:
        assert offer.reason
        assert owner.open_items() == []
    else:
        (item,) = owner.open_items()
        assert "Closer to what reviewers wanted" in owner.read(f"inbox/{item['id']}/")
