from typing import ClassVar, Self

from django.db import models
from django.utils import timezone

from teamup.ground.live.changes import Topic
from teamup.ground.models import Role, TenantModel, User
from teamup.ground.models.tenant import TenantManager
from teamup.ground.secrets import decrypt
from teamup.ground.web.links import org_url, public_link


class Membership(TenantModel):
    live_topic = Topic.ACCESS

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    role = models.CharField(max_length=10, choices=Role)
    reads_journal = models.BooleanField(
        default=False, help_text="May read, export and verify the whole journal without being an admin."
    )

    objects: ClassVar[TenantManager[Self]] = TenantManager()
    # For finding out which tenant a person may enter.
    before_tenant: ClassVar[models.Manager[Self]] = models.Manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["organization", "user"], name="member_once")]

    def __str__(self) -> str:
        return str(self.user)

    @property
    def is_admin(self) -> bool:
        return self.role in (Role.ADMIN, Role.OWNER)


class Invitation(TenantModel):
    email = models.EmailField("e-mail")
    role = models.CharField(max_length=10, choices=Role)
    # An invitation is the inviter's act, so it ends with their membership.
    invited_by = models.ForeignKey(Membership, models.CASCADE, null=True, related_name="+")
    token_hash = models.CharField(max_length=64, unique=True)
    encrypted_token = models.TextField()
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["organization", "email"], name="invited_once")]

    def __str__(self) -> str:
        return self.email

    @property
    def link(self) -> str:
        return public_link(org_url("invitation", decrypt(self.encrypted_token)))

    @property
    def is_expired(self) -> bool:
        return self.expires_at <= timezone.now()


class ApiToken(TenantModel):
    member = models.ForeignKey(Membership, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    token_hash = models.CharField(max_length=64, unique=True)
    is_read_only = models.BooleanField(default=False)
    expires_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)

    objects: ClassVar[TenantManager[Self]] = TenantManager()
    before_tenant: ClassVar[models.Manager[Self]] = models.Manager()

    # The token itself, known only to the call that made it.
    secret = ""

    class Meta:
        verbose_name = "API token"
