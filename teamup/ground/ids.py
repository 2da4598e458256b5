import math
import secrets
import threading
import time
from datetime import datetime
from uuid import UUID

_lock = threading.Lock()
_last_tick = 0


def new_id() -> UUID:
    """A version 7 UUID (RFC 9562). Ids sort by time, strictly so within one process."""
    global _last_tick
    with _lock:
        # A tick is 1/4096 of a millisecond, which fills the 12 bits that follow the version.
        _last_tick = tick = max(_last_tick + 1, time.time_ns() * 4096 // 1_000_000)
    milliseconds, fraction = divmod(tick, 4096)
    return UUID(int=milliseconds << 80 | 7 << 76 | fraction << 64 | 2 << 62 | secrets.randbits(62))


def parse_id(text: object) -> UUID | None:
    try:
        return UUID(str(text))
    except ValueError:
        return None


def first_id_at(moment: datetime) -> UUID:
    """Every id that was made later sorts after this."""
    return UUID(int=max(math.ceil(moment.timestamp() * 1000), 0) << 80)
