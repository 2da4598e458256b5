from skills.library.models import Blob, Skill, SkillImport, SkillVersion
from teamup.ground.admin.base import register_read_only

register_read_only(Blob, SkillImport, Skill, SkillVersion)
