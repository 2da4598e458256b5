import html
import json
import random
import re

import pytest

from teamup.board.models import WorkItem
from teamup.ground.ids import new_id
from teamup.memory.ranking import Index
from tests.support.cast import work
from tests.support.model import Raw, call
from tests.support.pages import form_in, open_form
from tests.support.receiver import CRM, Then


def lessons(api):
    return [(one["text"], one["strength"]) for one in api.all("memories", kind="lesson", is_retired=False)]


@pytest.mark.parametrize(
    ("before", "after", "note", "teaches"),
    [
        ("We recieved teh parcel", "We received the parcel.", "", False),
        ("It is is  ready", "It is ready", "Fixed a typo", False),
        ("We recieved it", "We received it", "Use a spelling checker.", True),
        ("It costs 10 euros", "It costs 19 euros", "", True),
        ("It is now ready", "It is not ready", "", True),
        ("We are able to help", "We are unable to help", "", True),
        ("Write to ann@example.com", "Write to anna@example.com", "", True),
        ("THIS IS VERY URGENT", "This is very urgent", "", True),
    ],
)
def test_a_typo_fix_makes_no_lesson(owner, propose, before, after, note, teaches):
    owner.approve(propose(before), arguments={"body": after}, note=note)
    assert len(lessons(owner)) == teaches


@pytest.mark.parametrize(
    ("first", "second", "relation"),
    [
        ("Always name the file's encoding.", "Please name the encodings of files", "same"),
        ("Never promise a refund.", "Don't promise refunds!", "same"),
        ("Always promise a refund.", "Never promise a refund.", "conflict"),
        ("Use British spelling.", "Use American spelling.", "conflict"),
        ("Refunds take 5 days.", "Refunds take 10 days.", "conflict"),
        ("Prefer tables to lists.", "Prefer lists to tables.", "conflict"),
        ("Reply in English.", "Reply in German.", "conflict"),
        ("Greet the customer formally.", "Greet the customer informally.", "conflict"),
        ("Ask before a refund.", "Ask after a refund.", "conflict"),
        ("Never promise a refund.", "Never promise a date.", "apart"),
        (
            "Offer a discount voucher when the customer has complained.",
            "Offer a discount voucher when the customer has complained twice.",
            "apart",
        ),
        ("Include the invoice number.", "Include the invoice date.", "apart"),
        ("Mention the refund policy.", "Mention the privacy policy.", "apart"),
        ("Quote our reference.", "Quote their reference.", "apart"),
        ("Name the encoding.", "Greet the customer by name.", "apart"),
        ("Always include the tracking link", "Leave the tracking link out", "conflict"),
        (
            "Escalate billing questions, answer shipping questions",
            "Escalate shipping questions, answer billing questions",
            "conflict",
        ),
        ("Don't apologise, give the date", "Apologise, don't give the date", "conflict"),
        ("Don't always apologise.", "Don't apologise.", "apart"),
        ("Escalate refunds > 50.", "Escalate refunds < 50.", "apart"),
        ("Remove the discount.", "Never remove the discount.", "conflict"),
        ("Be brief, be polite.", "Be polite, be brief.", "apart"),
        ("Reply in German", "Reply in detail", "apart"),
        ("Reply in German", "Reply in Markdown", "apart"),
        ("reply in german", "reply in french", "conflict"),
        ("Export it as CSV.", "Export it as PDF.", "conflict"),
        ("Use short sentences.", "Use simple sentences.", "apart"),
    ],
)
def test_a_repeat_strengthens_and_a_contradiction_is_flagged(owner, propose, first, second, relation):
    for note in (first, second):
        owner.reject(propose(note), note=note)
    found = (
        "conflict"
        if owner.open_items(kind="lesson_conflict")
        else "same"
        if lessons(owner) == [(first, 2)]
        else "apart"
    )
    assert found == relation


@pytest.mark.parametrize("with_notes", [True, False])
def test_fifty_times_the_same_then_its_opposite(owner, model, give, propose, with_notes):
    def correct(number, before, after, note):
        owner.approve(
            propose(f"{before} rider {number}"),
            arguments={"body": f"{after} rider {number}"},
            note=note * with_notes,
            # The prompt is another seat's.
            lesson_scope="team",
        )

    def prompt():
        owner.do("runs", owner.run_of(give(call("comment", body="Hi"), name="Writer")), "cancel")
        return model.requests[-1]["messages"][0]["content"].partition("# Team memory")[2]

    correct(0, "Hey", "Dear", "Always greet formally.")
    size = len(prompt())
    for number in range(1, 50):
        correct(number, "Hey", "Dear", "Always greet formally.")
    correct(50, "Dear", "Hey", "Never greet formally.")
    (item,) = owner.open_items(kind="lesson_conflict")
    assert [strength for _, strength in lessons(owner)] == [50, 1]
    assert len(prompt().replace('taught="50 times"', 'taught="once"')) == size > 0
    assert "said 50 times" in owner.read(f"inbox/{item['id']}/")
    owner.submit(f"inbox/{item['id']}/", keep="newer")
    assert [strength for _, strength in lessons(owner)] == [1]
    assert ("Never greet" if with_notes else "“Dear rider 50” became") in prompt()


@pytest.mark.parametrize(
    ("wording", "text"),
    [
        ("Plan tests, not blog posts.", "Plan tests, not"),
        (Raw(status=500), "A proposal to"),
        ("Done.", "A proposal to"),
    ],
)
def test_without_a_note_the_model_words_the_lesson_or_the_difference_stays(owner, model, give, wording, text):
    model.wording = wording
    give(call("create_subtasks", titles=["Blog about it"]))
    owner.approve(owner.held()[0], arguments={"titles": ["Test it"]})
    work()
    assert "Blog about it" in json.dumps(model.wording_requests)
    assert lessons(owner)[0][0].startswith(text)


def test_the_bar_rewords_fixes_once_and_declines(owner, model, office, give):
    seat = office.seat()
    for number in range(3):
        give(call("comment", body=f"Hey {number}"), seat=seat)
    give(call("remember", text="Other"), seat=seat)
    review = owner.approve(owner.held()[0], arguments={"body": "Dear customer"})["reviews"][0]
    path = f"reviews/{review['id']}/"
    similar = re.findall(r'name="proposal" value="(.*?)"', owner.read(path))
    owner.submit(path, do="reword", text="Greet formally.")
    owner.submit(path, do="fix", proposal=similar)
    assert owner.statuses("proposals") == ["executed", "sent_back", "sent_back", "held"]
    work()
    assert (lessons(owner), model.wording_requests) == ([("Greet formally.", 1)], [])
    assert "Greet formally." in model.text()
    owner.submit(path, do="decline")
    assert lessons(owner) == []


def test_a_lesson_can_be_pinned_or_shared_and_shows_its_runs(acme, owner, office, model, give):
    pinned = owner.add(
        "memories", team=office.team["id"], kind="lesson", text="Sign as the team.", is_pinned=True
    )
    other = owner.add("teams", name="Legal", is_private=True)
    shared = owner.add("memories", team=other["id"], kind="lesson", text="Exports need a licence note.")
    seen = []
    for is_shared in (False, True, False):
        owner.change("memories", shared, is_shared=is_shared)
        give()
        seen.append(("Sign as the team" in model.text(), "licence note" in model.text()))
    assert seen == [(True, False), (True, True), (True, False)]
    assert len(owner.all("runs", memory=shared["id"])) == 1
    assert "3 runs" in owner.read(f"memories/{pinned['id']}/")
    member = acme.hire("member")
    for change in ({"is_pinned": True}, {"is_shared": True}):
        member.refused(403, "POST", "memories/", {"team": office.team["id"], "text": "Mine"} | change)


def test_embeddings_find_what_words_miss_and_say_when_they_are_down(owner, office, model, give, receiver):
    def embed(handler):
        vectors = [
            [1, 0.1] if re.search("money|refund", text, re.IGNORECASE) else [0, 1]
            for text in handler.asked.json["input"]
        ]
        Raw({"data": [{"embedding": one} for one in vectors], "usage": {"prompt_tokens": 5}}).send(handler)

    def found(query):
        answer = owner.expect("GET", f"memories/?team={office.team['id']}&q={query}")
        return answer["mode"], [one["text"] for one in answer["results"]]

    receiver.otherwise = Then(embed)
    for text in ("Refunds take five days", "The docks are north"):
        owner.add("memories", team=office.team["id"], text=text)
    assert found("money back") == ("lexical", [])
    owner.expect(
        "PUT", "recall/embeddings/", {"connection": office.connect(receiver, model="embedder")["id"]}
    )
    work()
    assert found("money back") == ("hybrid", ["Refunds take five days"])
    assert len(owner.all("charges")) == 2
    receiver.otherwise = Raw(status=503)
    assert found("refund") == ("lexical_fallback", ["Refunds take five days"])
    card = give(card={"title": "A refund"})
    assert ("five days" in model.text(), owner.run_of(card)["warnings"][0]["code"]) == (
        True,
        "recall_lexical",
    )


def test_pruning_never_changes_the_best_matches():
    chance, index = random.Random(7), Index()
    words = [f"w{number}" for number in range(300)]
    weights = [1 / rank for rank in range(1, 301)]
    for _ in range(1500):
        index.put(new_id(), " ".join(chance.choices(words, weights, k=12)))
    for _ in range(30):
        query = " ".join(chance.choices(words, weights, k=15))
        assert [score for _, score in index.best(query, 3)] == pytest.approx(
            [score for _, score in index.best(query, 2000)[:3]]
        )


@pytest.mark.parametrize("words", ["none", "note", "reworded"])
def test_a_lesson_brings_no_outside_text_into_a_run_unmarked(acme, owner, office, act, model, words):
    seat, card = office.seat(autonomy="autonomous", actions=CRM), office.card(title="Refund a broken bike")
    with acme.scope():
        WorkItem.objects.update(has_outside_text=True)
    model.will(call("crm__send", text="Hello\nPlanted words from the mail"))
    owner.change("work-items", card, seat=seat["id"])
    work()
    owner.approve(owner.held()[0], arguments={"text": "Hello"}, note="Be brief." * (words == "note"))
    work()
    if words == "reworded":
        owner.change("memories", owner.all("memories")[0], text="Be brief.")
    act(call("crm__send", text="Second"), seat=seat, card={"title": "Refund another broken bike"})
    is_quoted = words == "none"
    assert ("Planted" in model.text(), "Be brief." in model.text()) == (is_quoted, not is_quoted)
    assert bool(owner.held()) is is_quoted


def test_fixing_once_sends_the_lesson_as_it_was_reworded(owner, propose):
    first, second = propose("One"), propose("Two")
    decision = {"decision": "reject", "fingerprint": first["fingerprint"], "note": "Too long"}
    bar = owner.submit(f"inbox/{owner.open_items()[0]['id']}/", **decision).context["bar_url"]
    fix = {
        "do": "fix",
        "text": "Keep it under 50 words",
        "proposal": f"{second['id']} {second['fingerprint']}",
    }
    owner.browser.post(bar, fix, headers={"HX-Request": "true"})
    assert f"“{fix['text']}”" in owner.read(f"proposals/{second['id']}/")
    assert lessons(owner)[0][0] == fix["text"]


def test_a_browsers_line_breaks_do_not_reword_a_lesson(owner, propose):
    held = propose()
    decision = {"decision": "reject", "fingerprint": held["fingerprint"], "note": "Too long.\nCut it."}
    bar = owner.submit(f"inbox/{owner.open_items()[0]['id']}/", **decision).context["bar_url"]
    before = owner.all("memories")
    owner.browser.post(bar, {"do": "reword", "text": "Too long.\r\nCut it."}, headers={"HX-Request": "true"})
    assert owner.all("memories") == before


def test_fixing_once_from_an_older_bar_keeps_the_models_wording(owner, office, model, propose):
    office.seat()
    model.wording = "Greet formally."
    first, second = propose("One"), propose("Two")
    path = f"reviews/{owner.approve(first, arguments={'body': 'Dear customer'})['reviews'][0]['id']}/"
    shown = html.unescape(re.search(r'name="shown" value="(.*?)"', owner.read(path), re.DOTALL)[1])
    work()
    owner.submit(path, do="fix", text=shown, shown=shown, proposal=f"{second['id']} {second['fingerprint']}")
    assert (owner.get("proposals", second)["status"], lessons(owner)) == (
        "sent_back",
        [("Greet formally.", 1)],
    )


@pytest.mark.parametrize(("note", "taught"), [("Name the order next time.", 1), ("LGTM, thanks!", 0)])
def test_a_note_with_a_plain_approval_teaches_on_the_page(owner, propose, note, taught):
    held = propose()
    path = f"inbox/{owner.open_items()[0]['id']}/"
    owner.submit(path, decision="approve", fingerprint=held["fingerprint"], note=note)
    assert lessons(owner) == [(note, 1)] * taught


def test_praise_teaches_nothing_and_advice_in_the_same_words_does(owner, propose):
    praise = ["Good job", "+1", "Ship it", "Danke", "👍", "Looks good to me, thank you!", "That's right."]
    advice = ["Correct this", "Answer all", "Is this right?", "Not good", "Good, but send it sooner", "Reply"]
    for note in praise + advice:
        owner.approve(propose(note), note=note, lesson_scope="similar")
    assert [text for text, _ in lessons(owner)] == advice


def test_the_note_of_a_rejection_is_never_taken_for_praise(owner, propose):
    owner.reject(propose(), note="Send it")
    assert lessons(owner) == [("Send it", 1)]


def test_by_api_a_decision_teaches_what_it_is_asked_to(owner, propose):
    owner.approve(propose("One"), note="Checked by the nightly script.")
    owner.reject(propose("Two"), note="A duplicate.", lesson_scope="none")
    owner.approve(propose("Three"), note="Name the order.", lesson_scope="similar")
    assert lessons(owner) == [("Name the order.", 1)]


def test_a_first_approvers_lesson_goes_when_the_proposal_is_rejected(acme, owner, propose):
    owner.rule("hold", approvals=2)
    edited = owner.approve(propose("Refund 90"), arguments={"body": "Refund 45"}, note="Refund half.")
    assert lessons(owner) == [("Refund half.", 1)]
    acme.hire("admin").reject(edited, note="Gift cards get no refund.")
    assert lessons(owner) == [("Gift cards get no refund.", 1)]


def test_a_second_edit_replaces_the_lesson_of_the_first(acme, owner, propose):
    owner.rule("hold", approvals=2)
    edited = owner.approve(propose("Refund 90"), arguments={"body": "Refund 45"})
    acme.hire("admin").approve(edited, arguments={"body": "Refund 60"})
    ((text, _),) = lessons(owner)
    assert "“Refund 90” became “Refund 60”" in text


def test_the_bar_shows_what_it_would_send_back_and_leaves_out_what_is_claimed(acme, owner, propose):
    first, _, _, _ = [propose(f"Reply {word}") for word in ("one", "two", "three", "four")]
    colleague = acme.hire("admin")
    items = owner.open_items()
    colleague.do("inbox-items", items[1], "claim")
    path = f"reviews/{owner.reject(first, note='Be brief.')['reviews'][0]['id']}/"
    bar = owner.open(path)
    assert re.findall(r"Reply \w+", bar.text) == ["Reply one", "Reply three", "Reply four"]
    colleague.do("inbox-items", items[2], "claim")
    form_in(bar, "text").save(do="fix")
    assert owner.statuses("proposals") == ["rejected", "held", "held", "sent_back"]


def test_a_stale_bar_does_not_overwrite_a_colleagues_wording(owner, propose):
    review = owner.reject(propose(), note="Too long.")["reviews"][0]
    bar = open_form(owner, f"reviews/{review['id']}/", "text")
    owner.change("memories", owner.all("memories")[0], text="At most 50 words.")
    typed = bar.values | {"do": "reword", "text": "Be brief."}
    refused = owner.browser.post(bar.action, typed, headers={"HX-Request": "true"})
    assert lessons(owner) == [("At most 50 words.", 1)]
    assert "reworded meanwhile, to “At most 50 words.”" in refused.text
    form_in(refused, "text").save(do="reword")
    assert lessons(owner) == [("Be brief.", 1)]
