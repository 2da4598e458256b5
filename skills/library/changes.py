import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress

from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils.http import content_disposition_header

from skills.formats.bundles import is_skill_file, write_bundle
from skills.formats.front_matter import UnreadableSkill
from skills.formats.skill_file import SkillFile, read_skill
from skills.library.models import Blob, Skill, SkillVersion
from skills.starters import starter_sources
from teamup.ground.actors import Actor
from teamup.ground.decoding import decode
from teamup.ground.errors import Invalid, Missing
from teamup.ground.journal.writer import record
from teamup.ground.models import Role
from teamup.ground.rows import apply, locked, save_valid


def visible_skills(actor: Actor) -> QuerySet[Skill]:
    return Skill.objects.select_related("latest", "draft")


@transaction.atomic
def save_skill(*, actor: Actor, source: str, skill: Skill | None = None, is_draft: bool = False) -> Skill:
    """Adds a version to the skill that the source names, which is made if it is new. Its other files stay."""
    actor.require(Role.ADMIN)
    try:
        file = read_skill(source)
    except UnreadableSkill as refusal:
        raise Invalid.field("source", refusal.message) from None
    if skill and skill.key != file.name:
        raise Invalid.field(
            "source", f"Seats know this skill as “{skill.key}”. For another name, add a new skill."
        )
    earlier = Skill.objects.filter(key=file.name).first()
    others = (
        earlier.newest.read_files(*earlier.newest.other_files)
        if earlier and earlier.newest.other_files
        else {}
    )
    return add_version(actor, file, {"SKILL.md": source.encode(), **others}, is_draft=is_draft)


def refuse_known_name(source: str) -> None:
    with suppress(UnreadableSkill):
        if Skill.objects.filter(key=(key := read_skill(source).name)).exists():
            raise Invalid.field(
                "source", f"There is a skill “{key}” already. Edit that one, or give this another name."
            )


def add_version(actor: Actor, file: SkillFile, files: Mapping[str, bytes], *, is_draft: bool) -> Skill:
    skill = locked(Skill.objects.get_or_create(key=file.name)[0])
    hashes = hashes_of(files)
    stored = set(Blob.objects.filter(skill=skill).values_list("hash", flat=True))
    for key, content in {
        hashes[path]: content for path, content in files.items() if hashes[path] not in stored
    }.items():
        Blob.objects.create(skill=skill, hash=key, content=content)
    version = SkillVersion(
        skill=skill,
        number=skill.versions.count() + 1,
        source=source_of(files),
        description=file.description,
        body=file.body,
        action=file.action,
        warnings=file.warnings,
        author_name=actor.name,
        is_draft=is_draft,
        file_hashes=hashes,
    )
    save_valid(version)
    apply(skill, {"draft": version} if is_draft else {"latest": version, "draft": None})
    record(
        actor, "skill.drafted" if is_draft else "skill.saved", skill, key=skill.key, version=version.number
    )
    return skill


def hashes_of(files: Mapping[str, bytes]) -> dict[str, str]:
    return {path: hashlib.sha256(files[path]).hexdigest() for path in sorted(files)}


def source_of(files: Mapping[str, bytes]) -> str:
    return decode(files[min(filter(is_skill_file, files))])[0]


@transaction.atomic
def publish(*, actor: Actor, skill: Skill, number: int) -> Skill:
    """Publishes the draft. Any other version is published again as a new one, which is how to roll back."""
    actor.require(Role.ADMIN)
    skill = locked(skill)
    version = skill.versions.filter(number=number).first()
    if version is None:
        raise Invalid.field("version", "This skill has no such version.")
    if version == skill.draft:
        apply(version, {"is_draft": False})
        apply(skill, {"latest": version, "draft": None})
        record(actor, "skill.saved", skill, key=skill.key, version=number)
    elif version != skill.latest:
        file = SkillFile(skill.key, version.description, version.body, version.action, version.warnings)
        return add_version(actor, file, version.read_files(), is_draft=False)
    return skill


def export_skills(versions: Iterable[SkillVersion]) -> HttpResponse:
    folders = {version.skill.key: version.read_files() for version in versions}
    response = HttpResponse(write_bundle(folders), content_type="application/zip")
    response["Content-Disposition"] = (
        content_disposition_header(True, f"{next(iter(folders)) if len(folders) == 1 else 'skills'}.zip")
        or ""
    )
    return response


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
