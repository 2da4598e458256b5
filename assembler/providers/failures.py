"""Why a model call failed, in our own words. A provider's body can echo the key, so it is only classified."""

import re
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from django.utils import timezone

MESSAGES = {
    "provider_quota_exhausted": "The provider says that the account is out of credit or quota. Add some there.",
    "model_unavailable": "The provider does not offer this model. Check the model's name on the connection.",
    "provider_misconfigured": "The provider refused the key, or has no such API. Check the key and the base URL.",
    "request_too_large": "The request was too long for the model. Lower the connection's context size.",
    "model_refusal": "The model declined to answer.",
    "provider_rejected": "The provider rejected the request. Check the connection's model and limits.",
    "tools_unsupported": "This model or its server does not take tools.",
    "provider_rate_limited": "The provider is limiting the rate of requests. Try again later.",
    "provider_unavailable": "The provider did not answer properly. Check that it is running, and the base URL.",
    "provider_bad_reply": "The reply was not what a model server sends. Check the connection's base URL.",
    "address_not_allowed": "The model's address is not public, and no operator has allowed it.",
    "key_unreadable": "The stored key can't be decrypted with this installation's keys. Enter it again.",
}
RETRYABLE = ("provider_rate_limited", "provider_unavailable")

_QUOTA = re.compile(r"insufficient_quota|credit.balance|spend_limit|usage_limit_exceeded|billing_error")
_NO_MODEL = re.compile(r"model_not_found|invalid_model|\bmodel\b.{0,120}(not found|does not exist)")
_NO_TOOLS = re.compile(
    r"not support (tool|function)|enable-auto-tool-choice|tools param requires|support tool use"
)
_TOO_LONG = re.compile(r"context_length_exceeded|maximum context length|exceed_context_size|too.long")


class ProviderFailure(Exception):
    def __init__(self, code: str, *, retry_after: float | None = None) -> None:
        super().__init__(MESSAGES[code])
        self.code = code
        self.message = MESSAGES[code]
        self.retry_after = retry_after

    @property
    def is_retryable(self) -> bool:
        return self.code in RETRYABLE


def classify(status: int, body: str, headers: Mapping[str, str]) -> ProviderFailure:
    return ProviderFailure(_code(status, body.lower()), retry_after=_retry_after(headers))


def _code(status: int, body: str) -> str:
    if status == 402 or _QUOTA.search(body):
        return "provider_quota_exhausted"
    if _NO_TOOLS.search(body):
        return "tools_unsupported"
    if status < 500 and _NO_MODEL.search(body):
        return "model_unavailable"
    if status in (401, 403, 404) or 300 <= status < 400:
        return "provider_misconfigured"
    if status == 413 or (status == 400 and _TOO_LONG.search(body)):
        return "request_too_large"
    if status == 429:
        return "provider_rate_limited"
    return "provider_unavailable" if status >= 500 or status in (408, 409) else "provider_rejected"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d{1,9}(\.\d+)?", value):
        return float(value)
    try:
        return max((parsedate_to_datetime(value) - timezone.now()).total_seconds(), 0)
    except (ValueError, TypeError):
        return None
