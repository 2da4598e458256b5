from teamup.apps import WiredConfig


class SkillsConfig(WiredConfig):
    default = True
    name = "skills"
