"""Finding journal entries, and listing them."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase

from governance.audit.sentences import sentence
from teamup.ground.actors import Actor
from teamup.ground.ids import first_id_at
from teamup.ground.models import JournalEntry, Role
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
) -> QuerySet[JournalEntry]:
    """`action` is an entry's code, or the name of an agent's action. Days are in UTC, and both ends count."""
    viewer.require(Role.ADMIN)
    asked = {
        "actor": actor,
        "team": team,
        "code" if "." in action else "action": action,
        # Ids sort by time, so their index serves dates too.
        "pk__gte": since and first_id_at(datetime.combine(since, time.min, UTC)),
        "pk__lte": until and first_id_at(datetime.combine(until, time.max, UTC)),
    }
    return JournalEntry.objects.filter(**{name: value for name, value in asked.items() if value})


def as_csv(request: HttpRequest, entries: QuerySet[JournalEntry]) -> HttpResponseBase:
    header = ("time", "actor", "team", "code", "action", "sentence", "subject", "chain", "position", "hash")
    teams = {str(key): name for key, name in Team.objects.values_list("pk", "name")}

    def as_row(one: JournalEntry) -> Sequence[Any]:
        team = teams.get(one.team, one.team)
        return (
            one.created_at,
            one.actor,
            team,
            one.code,
            one.action,
            sentence(one),
            one.subject,
            one.chain,
            one.position,
            one.hash,
        )

    return csv_download(request, "journal.csv", header, entries, as_row)
