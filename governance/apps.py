from teamup.apps import SubjectsConfig


class GovernanceConfig(SubjectsConfig):
    default = True
    name = "governance"
    registering_modules = (
        "actions.reading",
        "actions.changing",
        "proposals.lost_targets",
        "reviews.inbox_kind",
    )
