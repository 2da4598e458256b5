from typing import Any

from governance.actions.reading import MAX_READ_LENGTH
from governance.actions.registry import Call, Risk, action, takes, text
from skills.library.models import SkillVersion
from teamup.ground.errors import Invalid
from teamup.ground.text import shorten


@action(
    risk=Risk.READ,
    verb="read a skill",
    needs_run=True,
    description="Read the full instructions of one of your skills.",
    schema=takes("name", name=text("The skill's name.", 64)),
)
def read_skill(call: Call) -> dict[str, Any]:
    """Only the seat's own skills, in the versions that its run started with."""
    name, own = call.arguments["name"], call.origin.skills
    version = SkillVersion.objects.filter(pk=own[name]).first() if name in own else None
    if version is None:
        raise Invalid.field("name", f"You have no such skill. Yours are: {', '.join(own) or 'none'}.")
    return {
        "name": name,
        "version": version.number,
        "instructions": shorten(version.body, MAX_READ_LENGTH * 3),
    }
