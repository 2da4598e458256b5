from django.db import models

from teamup.ground.models.tenant import TenantModel


class EgressAllowance(TenantModel):
    """A non-public host and port that an operator lets one organization call."""

    host = models.CharField(max_length=255)
    port = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["organization", "host", "port"], name="egress_once")]

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


class IdempotentRequest(TenantModel):
    """The reply to a create that carried an Idempotency-Key."""

    caller = models.CharField(max_length=80)
    key = models.CharField(max_length=255)
    request_hash = models.CharField(max_length=64)
    # Encrypted, because the reply to making a token or an invitation holds a secret.
    encrypted_reply = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["organization", "caller", "key"], name="idempotency_key_once")
        ]
