"""Whether a request may go on into its organization: not while it is suspended, and not too often."""

import math
import threading
import time
from collections import Counter

from django.conf import settings

from teamup.ground.errors import Forbidden, TooOften
from teamup.ground.logs import log_with
from teamup.ground.models import Organization

# In this process's memory, so that refusing costs no query and needs no Redis.
_counts, _lock = Counter[tuple[object, str]](), threading.Lock()
_minute = 0


def admit_request(organization: Organization, caller: str) -> None:
    global _minute
    log_with(organization=str(organization.pk))
    if organization.suspension:
        raise Forbidden(
            "This organization is suspended. Ask the operator of this installation.", code="suspended"
        )
    limit, (minute, second) = (
        organization.requests_per_minute or settings.TEAMUP_REQUESTS_PER_MINUTE,
        divmod(time.time(), 60),
    )
    with _lock:
        if minute != _minute:
            _minute = int(minute)
            _counts.clear()
        _counts[organization.pk, caller] += 1
        if _counts[organization.pk, caller] > limit:
            raise TooOften(f"At most {limit:,} requests a minute.", seconds=math.ceil(60 - second))
