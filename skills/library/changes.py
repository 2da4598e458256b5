from django.db import transaction
from django.db.models import QuerySet

from skills.formats.front_matter import UnreadableSkill
from skills.formats.skill_file import read_skill
from skills.library.models import Skill, SkillVersion
from skills.starters import starter_sources
from teamup.ground.actors import Actor
from teamup.ground.errors import Invalid, Missing
from teamup.ground.journal.writer import record
from teamup.ground.models import Role
from teamup.ground.rows import apply, locked, save_valid


def visible_skills(actor: Actor) -> QuerySet[Skill]:
    return Skill.objects.select_related("latest")


@transaction.atomic
def save_skill(*, actor: Actor, source: str, skill: Skill | None = None) -> Skill:
    """Adds a version to the skill that the source names, which is made if it is new."""
    actor.require(Role.ADMIN)
    try:
        file = read_skill(source)
    except UnreadableSkill as refusal:
        raise Invalid.field("source", refusal.message) from None
    if skill and skill.key != file.name:
        raise Invalid.field(
            "source", f"Seats know this skill as “{skill.key}”. For another name, add a new skill."
        )
    skill = locked(skill or Skill.objects.get_or_create(key=file.name)[0])
    version = SkillVersion(
        skill=skill,
        number=skill.latest.number + 1 if skill.latest else 1,
        source=source,
        description=file.description,
        body=file.body,
        action=file.action,
        warnings=file.warnings,
        author_name=actor.name,
    )
    apply(skill, {"latest": save_valid(version)})
    record(actor, "skill.saved", skill, key=skill.key, version=version.number)
    return skill


def add_starter(*, actor: Actor, key: str) -> Skill:
    """The organization's own skill of that name, if it has one, is kept as it is."""
    if key not in starter_sources():
        raise Missing
    return Skill.objects.filter(key=key).first() or save_skill(actor=actor, source=starter_sources()[key])


@transaction.atomic
def delete_skill(*, actor: Actor, skill: Skill) -> None:
    """Seats that name it keep working, and their runs warn that it is missing."""
    actor.require(Role.ADMIN)
    record(actor, "skill.deleted", skill, key=skill.key)
    skill.delete()
