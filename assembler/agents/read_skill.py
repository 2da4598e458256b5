from typing import Any

from governance.actions.reading import MAX_READ_LENGTH
from governance.actions.registry import Call, Risk, action, takes, text
from skills.library.models import SkillVersion
from teamup.ground.decoding import text_or_none
from teamup.ground.errors import Invalid
from teamup.ground.text import scrub, shorten


@action(
    risk=Risk.READ,
    verb="read a skill",
    needs_run=True,
    description="Read the full instructions of one of your skills, or one of its files.",
    schema=takes("name", name=text("The skill's name.", 64), file=text("A path within the skill.", 500)),
)
def read_skill(call: Call) -> dict[str, Any]:
    return skill_text(call)


def skill_text(call: Call) -> dict[str, Any]:
    """Only the seat's own skills, in the versions that its run started with."""
    name, own = call.arguments["name"], call.origin.skills
    version = SkillVersion.objects.filter(pk=own[name]).first() if name in own else None
    if version is None:
        raise Invalid.field("name", f"You have no such skill. Yours are: {', '.join(own) or 'none'}.")
    if path := call.arguments.get("file", "").removeprefix("./"):
        if path not in version.file_hashes:
            raise Invalid.field(
                "file", f"No such file. It has: {', '.join(version.other_files[:100]) or 'none'}."
            )
        if (content := text_or_none(version.read_files(path)[path])) is None:
            raise Invalid.field("file", "That file is not text.")
        return {"name": name, "file": path, "text": scrub(shorten(content, MAX_READ_LENGTH * 3))}
    return {
        "files": version.other_files[:100],
        "name": name,
        "version": version.number,
        "instructions": shorten(version.body, MAX_READ_LENGTH * 3),
    }
