"""The Audit page's filters. Their choices are read from the journal, so that none of its entries is left out."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django import forms
from django.db import connection
from django.db.models import QuerySet

from governance.audit.sentences import content_of
from teamup.ground.db.prepared import prepared
from teamup.ground.ids import parse_id
from teamup.ground.models import JournalEntry, User
from teamup.ground.tenancy import current_organization
from teamup.members.models import Membership
from teamup.teams.models import Seat, Team

Choices = list[tuple[str, str]]

# It jumps through the column's index from one value to the next. DISTINCT would read every entry.
_DISTINCT_VALUES = """
    WITH RECURSIVE found(value) AS (
        SELECT (SELECT MIN({column}) FROM {table} WHERE organization_id = %s AND {column} > '')
        UNION ALL
        SELECT (SELECT MIN({column}) FROM {table} WHERE organization_id = %s AND {column} > found.value)
        FROM found WHERE value IS NOT NULL
    )
    SELECT value FROM found WHERE value IS NOT NULL
"""


def _menu(label: str) -> forms.CharField:
    """Not a ChoiceField, since a saved link may ask for something that has no entries."""
    return forms.CharField(label=label, required=False, max_length=200, widget=forms.Select)


class FilterForm(forms.Form):
    actor = _menu("Who")
    team = _menu("Team")
    action = _menu("What")
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))

    def offer_choices(self) -> None:
        actors = _values_of("actor")
        self._offer(
            "actor",
            "Anyone",
            {
                "People": _people(actors),
                "Agents": _agents(actors),
                "Others": _others(actors),
            },
        )
        self._offer("team", "Any team", {"Teams": _teams()})
        self._offer(
            "action",
            "Anything",
            {
                "Agents' actions": [(name, name) for name in _values_of("action")],
                "Entries": [(code, _spoken(code)) for code in _values_of("code")],
            },
        )

    def _offer(self, name: str, unfiltered: str, groups: dict[str, Choices]) -> None:
        offered: list[Any] = [("", unfiltered)]
        asked = self[name].data
        if asked and not any(asked in dict(choices) for choices in groups.values()):
            offered.append((asked, asked))
        for title, choices in groups.items():
            if choices:
                offered.append((title, sorted(choices, key=lambda choice: choice[1].casefold())))
        self.fields[name].widget.choices = offered


def _values_of(column: str) -> list[str]:
    sql = _DISTINCT_VALUES.format(column=f'"{column}"', table=JournalEntry._meta.db_table)
    tenant = JournalEntry._meta.get_field("organization").get_db_prep_value(
        current_organization().pk, connection
    )
    with connection.cursor() as cursor:
        cursor.execute(sql, [tenant, tenant])
        return [value for (value,) in cursor.fetchall()]


def _keys_of(actors: Iterable[str], kind: str) -> list[str]:
    return [actor.removeprefix(f"{kind}:") for actor in actors if actor.startswith(f"{kind}:")]


@prepared
def _member_user_ids() -> QuerySet[Membership, UUID]:
    return Membership.objects.values_list("user", flat=True)


def _people(actors: list[str]) -> Choices:
    keys = _keys_of(actors, "person")
    members = {str(key) for key in _member_user_ids.all()}
    names = _names_of_users(keys)
    return [(f"person:{key}", names[key] if key in members else f"{names[key]} (removed)") for key in keys]


def _agents(actors: list[str]) -> Choices:
    names = _present_and_deleted(Seat, "seat.deleted")
    return [(f"agent:{key}", names.get(key, "A deleted seat")) for key in _keys_of(actors, "agent")]


def _others(actors: list[str]) -> Choices:
    operators = _names_of_users(_keys_of(actors, "operator"))
    names = {f"operator:{key}": f"{name} (operator)" for key, name in operators.items()}
    names |= {"system": "TeamUp", "operator": "An operator's command"}
    rest = [actor for actor in actors if not actor.startswith(("person:", "agent:"))]
    return [(actor, names.get(actor, _spoken(actor))) for actor in rest]


def _teams() -> Choices:
    names = _present_and_deleted(Team, "team.deleted")
    return [(key, names.get(key, "A deleted team")) for key in _values_of("team")]


@prepared
def _users(user_ids: list[UUID]) -> QuerySet[User]:
    return User.objects.filter(pk__in=user_ids)


def _names_of_users(keys: list[str]) -> dict[str, str]:
    user_ids = [user_id for key in keys if (user_id := parse_id(key))]
    users = _users.all(user_ids) if user_ids else []
    return dict.fromkeys(keys, "A deleted account") | {str(user.pk): str(user) for user in users}


@prepared
def _names(model: type[Seat | Team]) -> QuerySet[Any, tuple[UUID, str]]:
    return model.objects.values_list("pk", "name")


@prepared
def _entries_with_code(code: str) -> QuerySet[JournalEntry]:
    return JournalEntry.objects.filter(code=code)


def _present_and_deleted(model: type[Seat | Team], deletion_code: str) -> dict[str, str]:
    """Names by id. A deleted row's name is in the entry of its deletion."""
    names = {str(key): name for key, name in _names.all(model)}
    for entry in _entries_with_code.all(deletion_code):
        if name := content_of(entry).get("name"):
            names[entry.subject.partition(":")[2]] = f"{name} (deleted)"
    return names


def _spoken(code: str) -> str:
    return code.replace(".", " ").replace("_", " ").capitalize()
