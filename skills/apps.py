from teamup.apps import SubjectsConfig


class SkillsConfig(SubjectsConfig):
    default = True
    name = "skills"
    registering_modules = ("library.importing",)
