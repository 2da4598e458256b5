from teamup.apps import WiredConfig


class GovernanceConfig(WiredConfig):
    default = True
    name = "governance"
