"""Downloads a skill, a zip, or a GitHub repository or folder."""

import re
from urllib.parse import unquote

import httpx

from teamup.ground.errors import Invalid
from teamup.ground.outbound.addresses import AddressNotAllowed, checked_url
from teamup.ground.outbound.transport import ReplyTooLarge, guarded_client

MAX_DOWNLOAD_BYTES = 50_000_000
MAX_REDIRECTS = 4
SECONDS = 60


def locate(url: str) -> tuple[str, str]:
    """What to download for a page's address, and the folder to look in."""
    page = re.fullmatch(
        r"https://(?:www\.)?github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?(?:/(?:tree|blob)/([^/]+)(/.*)?)?/?",
        url.partition("?")[0],
    )
    if page is None:
        return url, ""
    folder = re.sub(r"(?i)/skill\.md$", "", unquote(page[3] or ""))
    return f"https://codeload.github.com/{page[1]}/zip/{page[2] or 'HEAD'}", folder.strip("/")


def download(url: str) -> bytes:
    """Each redirect is a new call, which meets the address guard afresh."""
    try:
        with guarded_client(seconds=SECONDS, max_bytes=MAX_DOWNLOAD_BYTES) as client:
            response = client.get(_secure(url))
            for _ in range(MAX_REDIRECTS):
                if response.next_request:
                    response = client.get(_secure(str(response.next_request.url)))
    except AddressNotAllowed as refusal:
        raise Invalid.field("url", str(refusal)) from None
    except ReplyTooLarge:
        raise Invalid.field(
            "url", f"{url} is larger than {MAX_DOWNLOAD_BYTES // 10**6} MB. Upload a zip of the skill alone."
        ) from None
    except (httpx.HTTPError, httpx.InvalidURL):
        raise Invalid.field("url", f"{url} gave no whole answer.") from None
    if not response.is_success:
        raise Invalid.field(
            "url", f"{url} answered {response.status_code}. If it is private, download it and upload the zip."
        )
    if re.match(rb"\s*<(!doctype|html)", response.content[:200], re.IGNORECASE):
        raise Invalid.field(
            "url", f"{url} is a web page. Give the address of the raw file, a zip, or a GitHub folder."
        )
    return response.content


def _secure(url: str) -> str:
    is_local = url.startswith(("http://127.0.0.1:", "http://localhost:"))
    return checked_url(url, schemes=("http",) if is_local else ("https",))
