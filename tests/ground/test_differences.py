"""The difference that a reviewer is shown."""

from hypothesis import given, settings
from hypothesis import strategies as st

from teamup.ground.web.differences import differences

texts = st.lists(st.sampled_from(["refund ", "not ", "é", "\n", " ", "\r\n", "$5"]), max_size=40).map("".join)


def changes(before, after):
    return [piece for piece in differences(before, after) if piece[0] != "same"]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(texts, texts)
def test_the_pieces_make_up_both_texts_exactly(before, after):
    pieces = differences(before, after)
    assert "".join(text for kind, text in pieces if kind != "added") == before
    assert "".join(text for kind, text in pieces if kind != "removed") == after
    assert (changes(before, after) == []) == (before == after)


def test_one_word_is_found_in_400_000_characters():
    for separator in ("\n", " "):
        clauses = [f"Clause {number:05}: the fee is refundable in full." for number in range(9500)]
        before = separator.join(clauses)
        assert len(before) > 400_000
        after = before.replace("04711: the fee is ", "04711: the fee is not ")
        assert changes(before, after) == [("added", "not ")]


def test_each_of_many_similar_lines_shows_its_own_change():
    before = "Ship it today\n\n" * 999
    assert changes(before, before.replace("it", "that")) == [("removed", "it "), ("added", "that ")] * 999


def test_a_long_text_that_is_rewritten_keeps_its_first_and_last_words():
    old = " ".join(f"a{number}" for number in range(60_000)) + " "
    new = old.replace("a", "b")
    assert differences(f"Dear {old}Bye", f"Dear {new}Bye") == [
        ("same", "Dear "),
        ("removed", old),
        ("added", new),
        ("same", "Bye"),
    ]
