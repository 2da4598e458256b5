"""A seat and what fills it are saved together."""

from typing import Any, TypedDict, Unpack

from django.db import transaction
from django.db.models import QuerySet

from assembler.agents.models import MAX_SKILLS, Agent
from assembler.providers.models import ModelConnection
from governance.actions.registry import all_actions, find_action
from skills.library.changes import add_starter
from skills.library.models import Skill
from skills.starters import starter_sources
from teamup.ground.actors import Actor
from teamup.ground.errors import Invalid
from teamup.ground.journal.writer import record
from teamup.ground.models import Role
from teamup.ground.rows import apply, locked, save_valid
from teamup.members.models import Membership
from teamup.teams import changes as teams
from teamup.teams.access import visible_seats
from teamup.teams.models import Seat, Team


class AgentFields(TypedDict, total=False):
    model_connection: ModelConnection
    fallback_connection: ModelConnection | None
    instructions: str
    skills: list[str]
    actions: list[str]
    max_steps: int


class SeatFields(TypedDict, total=False):
    name: str
    slug: str
    autonomy: str
    member: Membership | None
    # None takes the agent out of the seat.
    agent: AgentFields | None


def seats_with_agents(actor: Actor) -> QuerySet[Seat]:
    return visible_seats(actor).select_related("agent__model_connection")


@transaction.atomic
def add_seat(*, actor: Actor, team: Team, **fields: Unpack[SeatFields]) -> Seat:
    actor.require(Role.ADMIN)
    seat = teams.create_seat(actor=actor, team=team, **_seat_values(fields, has_agent=False))
    _fill(actor, seat, fields)
    return seat


@transaction.atomic
def change_seat(*, actor: Actor, seat: Seat, **changes: Unpack[SeatFields]) -> Seat:
    actor.require(Role.ADMIN)
    seat = teams.update_seat(
        actor=actor, seat=seat, **_seat_values(changes, has_agent=bool(locked(seat).filler))
    )
    _fill(actor, seat, changes)
    return seat


def _seat_values(fields: SeatFields, *, has_agent: bool) -> dict[str, Any]:
    values = {name: value for name, value in fields.items() if name != "agent"}
    if "agent" not in fields:
        return values
    agent = fields["agent"]
    if agent is None:
        return {**values, "filler": Seat.Filler.NOBODY, "actions": []}
    if "actions" in agent:
        if unknown := [name for name in agent["actions"] if not find_action(name)]:
            raise Invalid.field("agent.actions", f"No such action: {', '.join(unknown)}.")
        values["actions"] = list(dict.fromkeys(agent["actions"]))
    elif not has_agent:
        values["actions"] = [action.name for action in all_actions()]
    return {"member": None, **values, "filler": Seat.Filler.AGENT}


def _fill(actor: Actor, seat: Seat, fields: SeatFields) -> None:
    if "agent" not in fields:
        return
    agent = Agent.objects.filter(seat=seat).first()
    if fields["agent"] is None:
        Agent.objects.filter(seat=seat).delete()
        return
    values: dict[str, Any] = {name: value for name, value in fields["agent"].items() if name != "actions"}
    if "skills" in values:
        values["skills"] = _checked_skills(actor, values["skills"], agent.skills if agent else [])
    if agent is None and not values.get("model_connection"):
        raise Invalid.field("agent.model_connection", "An agent needs a model connection.")
    changed = apply(agent, values) if agent else list(values)
    agent = agent or save_valid(Agent(seat=seat, **values))
    if changed:
        record(
            actor,
            "agent.set",
            seat,
            name=seat.name,
            changes={name: str(values[name] or "") for name in changed},
        )


def _checked_skills(actor: Actor, keys: list[str], had: list[str]) -> list[str]:
    """A starter that the organization lacks is added to its skills."""
    keys = list(dict.fromkeys(keys))
    if len(keys) > MAX_SKILLS:
        raise Invalid.field("agent.skills", f"An agent has at most {MAX_SKILLS} skills.")
    known = {*had, *Skill.objects.filter(key__in=keys).values_list("key", flat=True)}
    for key in keys:
        if key not in known and key not in starter_sources():
            raise Invalid.field("agent.skills", f"No skill has the key “{key}”.")
        if key not in known:
            add_starter(actor=actor, key=key)
    return keys
