from teamup.ground.models.accounts import Organization, Role, User
from teamup.ground.models.base import Row, VerbatimJSONField
from teamup.ground.models.jobs import Job, Worker
from teamup.ground.models.journal import Checkpoint, JournalChain, JournalEntry
from teamup.ground.models.requests import EgressAllowance, IdempotentRequest
from teamup.ground.models.tenant import TenantModel

__all__ = [
    "Checkpoint",
    "EgressAllowance",
    "IdempotentRequest",
    "Job",
    "JournalChain",
    "JournalEntry",
    "Organization",
    "Role",
    "Row",
    "TenantModel",
    "User",
    "VerbatimJSONField",
    "Worker",
]
