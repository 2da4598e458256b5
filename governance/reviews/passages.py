"""The parts of a long proposal that a send-back quotes, each with its note."""

from collections.abc import Sequence
from typing import TypedDict

from governance.proposals.models import MAX_NOTE_LENGTH
from teamup.ground.errors import Invalid
from teamup.ground.text import text_problem

MAX_PASSAGES = 20
MAX_QUOTE_LENGTH = 2000


class Passage(TypedDict):
    quote: str
    note: str


def checked_passages(passages: Sequence[Passage]) -> list[Passage]:
    if len(passages) > MAX_PASSAGES:
        raise Invalid.field("passages", f"Quote at most {MAX_PASSAGES} passages.")
    tidy = [Passage(quote=one["quote"].strip(), note=one["note"].strip()) for one in passages]
    for passage in tidy:
        if problem := text_problem(passage["quote"] + passage["note"]):
            raise Invalid.field("passages", problem)
        if not (passage["quote"] and passage["note"]):
            raise Invalid.field("passages", "Say what should change in each passage, or remove it.")
        if len(passage["quote"]) > MAX_QUOTE_LENGTH or len(passage["note"]) > MAX_NOTE_LENGTH:
            raise Invalid.field(
                "passages", f"A passage and its note have at most {MAX_QUOTE_LENGTH:,} characters each."
            )
    return tidy
