"""A seat follows a skill's latest version, or pins one."""

from django.db import transaction

from assembler.agents.changes import change_seat
from assembler.agents.models import Agent
from teamup.ground.actors import Actor
from teamup.ground.models import Role
from teamup.ground.rows import find, locked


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
