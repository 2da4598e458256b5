"""The installation's Redis, if it has one. What goes there is a courtesy: losing it costs only time."""

import ssl
import time
from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from django.conf import settings

# After a failure, nothing is tried for this long, so that a dead Redis does not slow every request.
PAUSE_SECONDS = 5
_paused_until = 0.0


def tls_options() -> dict[str, Any]:
    """A rediss:// server must prove its name, unless the URL itself says `ssl_cert_reqs=none`."""
    url = urlsplit(settings.REDIS_URL)
    if url.scheme != "rediss":
        return {}
    asked = dict(parse_qsl(url.query))
    is_checked = asked.get("ssl_cert_reqs", "").lower() not in ("none", "cert_none")
    files: dict[str, Any] = {
        name: asked[name] for name in ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile") if name in asked
    }
    return {
        "ssl_cert_reqs": ssl.CERT_REQUIRED if is_checked else ssl.CERT_NONE,
        "ssl_check_hostname": is_checked,
        **files,
    }


def url_without_tls_options() -> str:
    """Options in the URL would override `tls_options`, and Celery and redis-py spell them differently."""
    address, _, query = settings.REDIS_URL.partition("?")
    kept = "&".join(option for option in query.split("&") if option and not option.startswith("ssl_"))
    return f"{address}?{kept}" if kept else address


@cache
def client() -> Any:
    import redis

    return redis.Redis.from_url(
        url_without_tls_options(),
        socket_timeout=1,
        socket_connect_timeout=1,
        decode_responses=True,
        **tls_options(),
    )


def try_redis(use: Callable[[Any], Any]) -> Any:
    """What `use` makes of the client, or None while Redis is away."""
    global _paused_until
    if time.monotonic() < _paused_until:
        return None
    try:
        return use(client())
    except Exception:
        _paused_until = time.monotonic() + PAUSE_SECONDS
        return None
