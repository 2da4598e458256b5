import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from governance.actions.titles import list_titles


@pytest.mark.parametrize(
    "text",
    [
        "- One\n- Two",
        "* One\r\n* Two\r\n",
        "• One\n• Two",
        "Here is the plan:\n\n1. One\n2) Two\n\nGood luck!",
        "- [ ] One\n- [x] Two",
        "[ ] One\n[ ] Two",
        "**One**\nSome words.\n\n**Two**",
        "**One**\n  - detail\n**Two**\n  - detail",
        "**Stories**\n- One\n- Two",
        "1. **One**: why\n   - detail\n2. **Two:** why\n\t- detail",
        "1. One\n- detail\n2. Two\n- detail",
        "- **Story 1:** One\n- **Story 2**: Two",
        "### 1. One\n- detail\n### 2. Two",
        "**1. One**\n- detail\n**2. Two**\n- detail",
        "    - One\n    - Two",
        " 9. One\n10. Two",
        "```markdown\n- One\n- Two\n```",
        "- One\n```\n- code\n```\n* * *\n- Two\n- One",
    ],
)
def test_the_top_level_entries_are_the_titles(text):
    assert list_titles(text) == ["One", "Two"]


def test_a_title_keeps_its_own_punctuation():
    assert list_titles("- Rename __init__ in 2 * 3 files\n- 3.5 upgrade: part one") == [
        "Rename __init__ in 2 * 3 files",
        "3.5 upgrade: part one",
    ]


def test_prose_has_no_titles():
    assert list_titles("It took 3.5 hours.\n3.5 is a lot.\n-5 is less.") == []


@settings(derandomize=True, deadline=None)
@given(st.text(st.sampled_from("-*_1.) []x#`\n\t:ab")))
def test_any_text_gives_usable_titles(text):
    assert all(title and title == title.strip() and "\n" not in title for title in list_titles(text))
