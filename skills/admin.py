from skills.library.models import Skill, SkillVersion
from teamup.ground.admin.base import register_read_only

register_read_only(Skill, SkillVersion)
