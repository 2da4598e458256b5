"""Finding journal entries, and listing them."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, tzinfo
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase

from governance.audit.lines import Line, lines_for
from teamup.ground.actors import Actor
from teamup.ground.ids import first_id_at
from teamup.ground.models import JournalEntry
from teamup.ground.web.downloads import csv_download
from teamup.teams.models import Team


def entries_for(
    viewer: Actor,
    *,
    actor: str = "",
    team: str = "",
    action: str = "",
    since: date | None = None,
    until: date | None = None,
    time_zone: tzinfo = UTC,
) -> QuerySet[JournalEntry]:
    """`action` is an entry's code, or the name of an agent's action. Both days count."""
    viewer.require_journal_access()
    asked = {
        "actor": actor,
        "team": team,
        "code" if "." in action else "action": action,
        # Ids sort by time, so their index serves dates too.
        "pk__gte": since and first_id_at(datetime.combine(since, time.min, time_zone)),
        "pk__lte": until and first_id_at(datetime.combine(until, time.max, time_zone)),
    }
    return JournalEntry.objects.filter(**{name: value for name, value in asked.items() if value})


def as_csv(request: HttpRequest, entries: QuerySet[JournalEntry], *, reader: Actor) -> HttpResponseBase:
    teams = {str(key): name for key, name in Team.objects.values_list("pk", "name")}
    columns: dict[str, Callable[[Line], Any]] = {
        "time": lambda line: line.entry.created_at,
        "actor": lambda line: line.entry.actor,
        "team": lambda line: teams.get(line.entry.team, line.entry.team),
        "code": lambda line: line.entry.code,
        "action": lambda line: line.entry.action,
        "sentence": lambda line: line.sentence,
        "subject": lambda line: line.entry.subject,
        "chain": lambda line: line.entry.chain,
        "position": lambda line: line.entry.position,
        "hash": lambda line: line.entry.hash,
        "arguments": lambda line: line.arguments,
        "url": lambda line: line.url,
    }
    return csv_download(
        request,
        "journal.csv",
        list(columns),
        entries,
        lambda line: [cell(line) for cell in columns.values()],
        present_batch=lambda batch: lines_for(reader, batch),
    )
