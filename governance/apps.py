from teamup.apps import SubjectsConfig


class GovernanceConfig(SubjectsConfig):
    default = True
    name = "governance"
    registering_modules = ("actions.reading", "actions.changing", "reviews.inbox_kind")
