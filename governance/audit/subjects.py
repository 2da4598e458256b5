"""Links from journal entries to what they are about, where that still exists and the reader may open it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.db.models import Model, QuerySet

from teamup.ground.actors import Actor
from teamup.ground.errors import Forbidden
from teamup.ground.models import JournalEntry
from teamup.members.access import role_opens


@dataclass(frozen=True)
class Link:
    label: str
    path: str


@dataclass(frozen=True)
class SubjectKind:
    label: str
    visible: Callable[[Actor], QuerySet[Any]]
    path_of: Callable[[Any], str]


# By the model's name, with which an entry's subject starts.
subject_kinds: dict[str, SubjectKind] = {}


def link_entries_to(
    model: type[Model],
    label: str,
    visible: Callable[[Actor], QuerySet[Any]],
    path_of: Callable[[Any], str] = lambda row: row.get_absolute_url(),
) -> None:
    subject_kinds[str(model._meta.model_name)] = SubjectKind(label, visible, path_of)


def _only_ids(rows: QuerySet[Any]) -> QuerySet[Any]:
    """A path is made of a row's own id, its team's or its run's. Anything else is loaded when it is asked for."""
    pointers = [field.name for field in rows.model._meta.concrete_fields if field.name in ("team", "run")]
    return rows.select_related(None).prefetch_related(None).only("id", *pointers)


def links_for(reader: Actor, entries: Iterable[JournalEntry]) -> dict[str, Link]:
    """By subject. It takes one query for each kind of subject."""
    keys_by_kind = defaultdict(set)
    for entry in entries:
        name, _, key = entry.subject.partition(":")
        if name in subject_kinds:
            keys_by_kind[name].add(key)
    links: dict[str, Link] = {}
    for name, keys in keys_by_kind.items():
        kind = subject_kinds[name]
        with suppress(Forbidden):
            rows = _only_ids(kind.visible(reader)).filter(pk__in=keys).order_by()
            paths = {row.pk: kind.path_of(row) for row in rows}
            # Some rows can be listed by more roles than can open their page.
            if paths and role_opens(reader, next(iter(paths.values()))):
                links |= {f"{name}:{key}": Link(kind.label, path) for key, path in paths.items()}
    return links
