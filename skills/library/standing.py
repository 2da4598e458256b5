"""How a version stands among its skill's versions, in words."""

from dataclasses import dataclass

from skills.library.models import Skill, SkillVersion


@dataclass(frozen=True)
class Standing:
    label: str = ""
    tone: str = ""
    # For a version that seats don't follow: why not, and the button that changes that.
    explanation: str = ""
    button: str = ""


def standing_of(skill: Skill, version: SkillVersion) -> Standing:
    if version.pk == skill.latest_id:
        return Standing("Published", "approved")
    if version.pk == skill.draft_id:
        explanation = "This is a draft, which no seat gets."
        if skill.is_draft_behind:
            explanation += f" It was written before the rollback in version {skill.last_saved.number}."
        return Standing("Draft", "held", explanation, "Publish")
    if version.is_draft:
        return Standing("Earlier draft", "", "This is an earlier draft, which no seat gets.", "Publish it")
    return Standing("", "", "This is an earlier version.", "Roll back to it")
