"""How long to wait before calling again."""

import random
import re
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from django.utils import timezone

MAX_WAIT_SECONDS = 600


def retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", value := headers.get(name, "").strip()):
            return float(value) / per_second
    try:
        return max((parsedate_to_datetime(value) - timezone.now()).total_seconds(), 0)
    except (ValueError, TypeError, OverflowError):
        return None


def backoff(tries: int, asked_for: float | None = None) -> float:
    """With jitter, so that callers who failed together do not return together."""
    return max((asked_for or 0) * random.uniform(1, 1.1), 2 ** min(tries, 14) * random.uniform(0.25, 0.5))
