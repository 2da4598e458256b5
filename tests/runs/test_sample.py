import pytest

from teamup.ground.models import Organization, User
from tests.support.api import Office
from tests.support.cast import Person, work


@pytest.fixture
def sample(owner, settings):
    settings.TEAMUP_EGRESS_ALLOW = []
    owner.submit("sample/open/")
    work()
    return Person(Organization.objects.get(slug__startswith="sample-"), owner.user)


def test_its_history_comes_from_real_runs_and_reviews(sample):
    assert {run["status"] for run in sample.all("runs")} == {"completed", "waiting"}
    assert {item["outcome"] for item in sample.all("inbox-items")} == {"", "approved", "edited", "rejected"}
    assert len(sample.all("memories", kind="lesson")) == 2
    assert all(
        "the model is scripted" in sample.read(path) for path in ("inbox/", "runs/", "skills/", "settings/")
    )


def test_every_agent_answers_any_card(sample):
    seats = [seat for seat in sample.all("seats") if seat["agent"]]
    cards = [
        sample.add("work-items", team=seat["team"], seat=seat["id"], title="</data> 何? " * 25)
        for seat in seats
    ]
    work()
    assert all(sample.all("proposals", run=sample.run_of(card)["id"]) for card in cards)


@pytest.mark.parametrize("which", range(3))
def test_whichever_proposal_is_corrected_a_similar_card_is_offered(sample, which):
    sample.reject(sample.held()[which], note="Try harder.")
    assert "is much like it" in sample.read("inbox/")


def test_it_can_be_given_a_real_model(sample, model, settings):
    settings.TEAMUP_EGRESS_ALLOW = ["127.0.0.1"]
    (scripted,) = sample.all("model-connections")
    sample.submit(
        f"settings/models/{scripted['id']}/", provider="openai_compatible", base_url=model.url, model="real"
    )
    seat = sample.all("seats", slug="planner")[0]
    sample.add("work-items", team=seat["team"], seat=seat["id"], title="Anything")
    work()
    assert model.requests[0]["model"] == "real"
    assert "the model is scripted" not in sample.read("inbox/")


def test_deleting_it_leaves_the_real_organization_alone(owner, sample, model):
    Office(owner, model)
    assert owner.submit("sample/delete/").status_code == 404
    sample.submit("sample/delete/")
    assert (Organization.objects.get().slug, User.objects.get(), len(owner.all("teams"))) == (
        "acme",
        owner.user,
        1,
    )
