"""Finds the card that each row of a table stands for, and its parent. It only reads."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from uuid import UUID

from teamup.intake.file_source import FileSource
from teamup.intake.keys import MADE_UP, is_issue_key, value_hash
from teamup.intake.known_cards import KnownCard, KnownCards
from teamup.intake.planning import Planned


def match_rows(rows: list[Planned], known: KnownCards, source: FileSource) -> None:
    """The surest way goes first: our own id, then the key, then the title. A card is matched once."""
    cards = _CardFinder(known, source)
    wanted = [row for row in rows if not row.is_skipped]
    rest = [row for row in wanted if not cards.match_by_id(row)]
    rest = [row for row in rest if not cards.match_by_key(row)]
    for row in rest:
        cards.match_by_title(row)
    parents = _ParentFinder(rows, known, source)
    for row in rows:
        if row.parent_name is not None and not row.is_skipped:
            parents.link(row, row.parent_name)


def _with_key(key: str, known: KnownCards, sources: Iterable[str]) -> KnownCard | None:
    by_source = known.with_key(key)
    if is_issue_key(key):
        sources = [*sources, *by_source]
    return next((by_source[name] for name in sources if name in by_source), None)


class _CardFinder:
    """Each of its methods says whether it has settled the row."""

    def __init__(self, known: KnownCards, source: FileSource) -> None:
        self.known = known
        self.source = source
        # The line of the row that has each key, id and card.
        self.lines: dict[str | UUID, int] = {}
        # What is left of each title's cards. Thousands of rows can have one title.
        self.candidates: dict[tuple[str, bool], Iterable[KnownCard]] = {}

    def match_by_id(self, row: Planned) -> bool:
        if row.own_id is None or (card := self.known.by_id.get(row.own_id)) is None:
            return False
        if line := self.lines.get(card.id):
            row.skip(f"Row {line} has the same key.")
        else:
            self.lines.setdefault(row.key, row.line)
            self._take(row, card)
        return True

    def match_by_key(self, row: Planned) -> bool:
        if row.own_id and row.own_id not in self.lines and self._line_with(row.key):
            # Our own export can hold one key twice, from two sources. There the ids tell the rows apart.
            row.key = f"{MADE_UP}{row.own_id}"
        if line := self._line_with(row.key):
            row.skip(f"Row {line} has the same key.")
            return True
        self.lines[row.key] = row.line
        if row.own_id:
            self.lines[row.own_id] = row.line
        card = _with_key(row.key, self.known, self.source.names)
        if card is None:
            return False
        self._take(row, card)
        if self.source.is_told and card.source in self.source.others:
            row.new_origin = {"external_source": self.source.name}
        return True

    def match_by_title(self, row: Planned) -> bool:
        has_key = not row.key.startswith(MADE_UP)
        cards = self.candidates.setdefault((row.title, has_key), iter(self.known.with_title(row.title)))
        card = next((one for one in cards if self._may_take_by_title(one, row_has_key=has_key)), None)
        if card is None:
            return False
        self._take(row, card)
        if card.is_erased:
            return True
        row.notes.append("It was matched to a card by its title.")
        if card.has_real_key:
            row.is_last_import_known = False
        else:
            # So that the next import finds it even if it is renamed here.
            row.new_origin = {"external_key": row.key, "external_source": self.source.name}
        return True

    def _may_take_by_title(self, card: KnownCard, *, row_has_key: bool) -> bool:
        if card.id in self.lines:
            return False
        if row_has_key:
            # The file has gained a key since it was last imported.
            return card.source == self.source.name and not card.has_real_key
        return card.source in ("", *self.source.names)

    def _line_with(self, key: str) -> int | None:
        card = _with_key(key, self.known, self.source.names)
        return self.lines.get(key) or (self.lines.get(card.id) if card else None)

    def _take(self, row: Planned, card: KnownCard) -> None:
        self.lines[card.id] = row.line
        row.card_id = card.id
        if card.is_erased:
            row.skip_as_erased()


class _ParentFinder:
    def __init__(self, rows: list[Planned], known: KnownCards, source: FileSource) -> None:
        self.rows = rows
        self.known = known
        self.source = source
        self.parents = {card.id: card.parent_id for card in known.by_id.values()}
        self.by_key: dict[str, list[UUID]] = defaultdict(list)
        self.by_alias: dict[str, list[UUID]] = {}
        for row in rows:
            if row.is_erased or not row.is_skipped:
                self.by_key[row.key_in_file].append(row.card_id)
                self.by_alias |= {alias: [row.card_id] for alias in row.aliases}

    def link(self, row: Planned, name: str) -> None:
        found = self._named(name, row) if name else []
        if name and (problem := self._problem(row, found)):
            row.notes.append(f"Its parent {problem.format(name=name)}, so it was left out.")
        else:
            row.values["parent_id"] = self.parents[row.card_id] = found[0] if found else None

    def _problem(self, row: Planned, found: list[UUID]) -> str:
        if not found:
            return "{name} was not found"
        if len(found) > 1:
            return "{name} could be more than one card"
        if (card := self.known.by_id.get(found[0])) and card.is_erased:
            return "was erased here"
        ancestor: UUID | None = found[0]
        seen = {row.card_id}
        while ancestor and ancestor not in seen:
            seen.add(ancestor)
            ancestor = self.parents.get(ancestor)
        return "{name} is also below it" if ancestor else ""

    def _named(self, name: str, row: Planned) -> list[UUID]:
        if exported := self._parent_in_export(name, row):
            return [exported.id]
        if name in self.by_key:
            return self.by_key[name]
        if card := _with_key(name, self.known, self.source.names):
            return [card.id]
        if name in self.by_alias or self.source.is_told:
            return self.by_alias.get(name, [])
        # Epics often come in one file, and their stories in the next.
        return [one.id for source, one in self.known.with_key(name).items() if self._may_be_kin(source)]

    def _parent_in_export(self, name: str, row: Planned) -> KnownCard | None:
        """Our export mixes sources, and names a parent by its key alone."""
        if row.own_id is None or (card := self.known.by_id.get(row.own_id)) is None:
            return None
        parent = self.known.by_id[card.parent_id] if card.parent_id else None
        if parent and parent.key_hash == value_hash(name):
            return parent
        return self.known.with_key(name).get(card.source)

    def _may_be_kin(self, source: str) -> bool:
        return source not in self._rival_sources and not self.known.share_a_key(source, self.source.name)

    @cached_property
    def _rival_sources(self) -> set[str]:
        """Those that use one of this file's keys for a card of their own."""
        return {source for row in self.rows for source in self.known.with_key(row.key)}
