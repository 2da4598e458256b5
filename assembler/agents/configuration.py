"""What an agent runs on: its model, its instructions, and the version of each skill.

Runs and pages both ask here, so that a page shows what the next run will get.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from assembler.agents.models import Agent
from assembler.providers.failures import ProviderFailure
from assembler.providers.line import api_key_of
from assembler.providers.models import ModelConnection
from skills.library.models import Skill, SkillVersion
from teamup.ground.db.prepared import prepared
from teamup.ground.journal.format import digest
from teamup.teams.models import Seat


@dataclass(frozen=True)
class SeatSkill:
    """A skill that an agent names, and what it gets for that name."""

    key: str
    # None if no skill has that key.
    skill: Skill | None
    # None if runs go without it.
    version: SkillVersion | None
    # The number that the seat pins, whether or not there is such a version.
    pin: int | None

    @property
    def is_pinned(self) -> bool:
        return self.version is not None and self.version.number == self.pin

    @property
    def warning(self) -> dict[str, str] | None:
        if self.version is None:
            cause = "has no published version" if self.skill else "is missing"
            return {"code": "skill_missing", "message": f"The skill “{self.key}” {cause}, so it is left out."}
        if self.pin and not self.is_pinned:
            lost = f"The skill “{self.key}” is pinned to version {self.pin}, which no longer exists"
            return {"code": "skill_pin_lost", "message": f"{lost}, so its latest version is used."}
        return None


@prepared
def _skills(keys: Sequence[str] | None) -> QuerySet[Skill]:
    skills = Skill.objects.select_related("latest__skill")
    return skills if keys is None else skills.filter(key__in=keys)


def skills_by_key(keys: Sequence[str] | None = None) -> dict[str, Skill]:
    return {skill.key: skill for skill in _skills.all(keys)}


def skills_of(agent: Agent, known: Mapping[str, Skill] | None = None) -> list[SeatSkill]:
    """In the agent's order. A list of seats passes `known`, to read the skills once."""
    known = skills_by_key(agent.skills) if known is None else known
    return [_seat_skill(key, known.get(key), agent.pinned_skills.get(key)) for key in agent.skills]


def _seat_skill(key: str, skill: Skill | None, pin: int | None) -> SeatSkill:
    if skill is None:
        return SeatSkill(key, None, None, pin)
    pinned = skill.versions.filter(number=pin, is_draft=False).first() if pin else None
    return SeatSkill(key, skill, pinned or skill.latest, pin)


def configuration_hash(agent: Agent, connection: ModelConnection, versions: Sequence[SkillVersion]) -> str:
    version_ids = [str(version.pk) for version in versions]
    return digest([connection.provider, connection.model, agent.instructions, version_ids])


def lacks_key(connection: ModelConnection) -> bool:
    """Raises ProviderFailure if the stored key can't be read."""
    return (
        not api_key_of(connection.encrypted_api_key)
        and connection.base_url == connection.preset.base_url
        and connection.preset.needs_key
    )


def configuration_of_next_run(seat: Seat) -> str | None:
    agent = Agent.objects.select_related("model_connection", "fallback_connection").filter(seat=seat).first()
    if agent is None:
        return None
    versions = [one.version for one in skills_of(agent) if one.version]
    for connection in (agent.model_connection, agent.fallback_connection):
        if connection and _can_be_called(connection):
            return configuration_hash(agent, connection, versions)
    return None


def _can_be_called(connection: ModelConnection) -> bool:
    try:
        return not lacks_key(connection)
    except ProviderFailure:
        return False
