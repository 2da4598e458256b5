import pytest


@pytest.fixture
def remember(owner, office):
    return lambda text, **fields: owner.add("memories", team=office.team["id"], text=text, **fields)


@pytest.fixture
def recall(owner, office):
    return lambda query: [
        memory["text"] for memory in owner.all("memories", team=office.team["id"], q=query)[::-1]
    ]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Refunds take five days", "refunding a rider"),
        ("The café closes early", "CAFE"),
        ("退款需要五个工作日", "申请退款"),
        ("Возврат занимает пять дней", "возврат"),
    ],
)
def test_recall_sees_through_endings_accents_and_scripts(remember, recall, text, query):
    remember(text)
    remember("The docks are in the north")
    assert recall(f"the {query}") == [text]


def test_a_rare_word_outranks_a_common_one(remember, recall):
    for text in ("Ride prices", "Invoice layout", "Ride limits", "Ride history"):
        remember(text)
    assert recall("ride invoice")[0] == "Invoice layout"


def test_recall_follows_edits_retirement_and_deletion(owner, remember, recall):
    memory = remember("Helmets are free")
    assert recall("helmet") == ["Helmets are free"]
    owner.submit(f"memories/{memory['id']}/", text="Locks are free", kind="decision")
    assert (recall("helmet"), recall("lock")) == ([], ["Locks are free"])
    owner.submit(f"memories/{memory['id']}/retire/")
    assert recall("lock") == []
    owner.submit(f"memories/{memory['id']}/retire/", restore="")
    assert recall("lock") == ["Locks are free"]
    owner.delete("memories", memory)
    assert recall("lock") == []


def test_a_member_writes_facts_but_not_lessons(acme, office, remember):
    member, lesson = acme.hire("member"), remember("Be brief", kind="lesson")
    fact = member.add("memories", team=office.team["id"], text="We ship on Fridays")
    member.refused(403, "PATCH", f"memories/{fact['id']}/", {"kind": "lesson"})
    member.refused(403, "PATCH", f"memories/{lesson['id']}/", {"text": "Be long"})
