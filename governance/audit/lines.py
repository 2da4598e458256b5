"""Journal entries as the page, the API and the CSV show them."""

from collections.abc import Sequence
from dataclasses import dataclass

from governance.audit.arguments import arguments_for
from governance.audit.page_sentences import who_and_what_on_page
from governance.audit.sentences import sentence
from governance.audit.subjects import Link, links_for
from teamup.ground.actors import Actor
from teamup.ground.models import JournalEntry
from teamup.ground.web.links import public_link


@dataclass(frozen=True)
class Line:
    entry: JournalEntry
    who: str
    what: str
    arguments: str
    link: Link | None

    @property
    def sentence(self) -> str:
        return sentence(self.entry)

    @property
    def url(self) -> str | None:
        return public_link(self.link.path) if self.link else None


def lines_for(reader: Actor, entries: Sequence[JournalEntry]) -> list[Line]:
    arguments = arguments_for(entries)
    links = links_for(reader, entries)
    return [
        Line(entry, *who_and_what_on_page(entry), arguments.get(entry.pk, ""), links.get(entry.subject))
        for entry in entries
    ]
