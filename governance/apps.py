from teamup.apps import SubjectsConfig


class GovernanceConfig(SubjectsConfig):
    default = True
    name = "governance"
    registering_modules = (
        "actions.reading",
        "actions.changing",
        "connectors.catalog",
        "connectors.consent",
        "proposals.lost_targets",
        "proposals.sending",
        "proposals.waiting",
        "reviews.outcome_kinds",
        "audit.verifying",
        "inbox.deadlines",
        "inbox.delivery",
        "proposals.expiry",
        "proposals.follow_ups",
        "insights.replay",
        "insights.earning",
        "insights.inbox_kind",
        "reviews.inbox_kind",
    )
