"""A seat follows a skill's latest version, or pins one."""

from django.db import transaction

from assembler.agents.changes import change_seat
from assembler.agents.models import Agent
from skills.library.changes import SkillDeleted
from teamup.ground.actors import Actor
from teamup.ground.models import Role
from teamup.ground.rows import find, lock, locked
from teamup.teams.models import Seat


def lock_agent(agent: Agent) -> Agent:
    """The agent as it is now. Its seat's lock is its own."""
    locked(agent.seat)
    return find(Agent.objects.select_related("seat"), agent.pk)


@transaction.atomic
def pin_skill(*, actor: Actor, agent: Agent, key: str, number: int | None) -> None:
    """Without a number, the seat follows the latest version. Its other pins stay."""
    actor.require(Role.ADMIN)
    agent = lock_agent(agent)
    pins = {name: pinned for name, pinned in agent.pinned_skills.items() if name != key}
    if number is not None:
        pins[key] = number
    change_seat(actor=actor, seat=agent.seat, agent={"pinned_skills": pins})


def forget_pins(event: SkillDeleted) -> None:
    """A skill that is imported again counts its versions from 1, so an old number would name other words."""
    agents = Agent.objects.select_related("seat")
    pinning = [agent for agent in agents if event.key in agent.pinned_skills]
    # Every seat is locked before the first entry takes the journal's lock.
    list(lock(Seat.objects.filter(pk__in=[agent.seat_id for agent in pinning])).order_by("pk"))
    for agent in pinning:
        pin_skill(actor=event.actor, agent=agent, key=event.key, number=None)
