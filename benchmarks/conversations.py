"""What one turn costs on a compacted conversation of 10,000 items, beside one of 100."""

import statistics
import tempfile
from datetime import datetime
from typing import Any

from tests.support.api import Api, Office
from tests.support.installation import Installation
from tests.support.model import ScriptedModel

TURNS = 60


def grow(office: Office, seat: dict[str, Any], length: int) -> dict[str, Any]:
    """Fills a conversation through the API, with a real turn after every 200 items so that it is compacted."""
    api = office.api
    chat = api.add("conversations", seat=seat["id"])
    while (missing := length - (chat := api.get("conversations", chat))["length"]) > 0:
        items = [
            {"role": ("user", "assistant")[n % 2], "text": f"Message {n}. " * 10}
            for n in range(min(missing, 200))
        ]
        api.do("conversations", chat, "append", revision=chat["revision"], items=items)
        turn(api, chat)
    return chat


def turn(api: Api, chat: dict[str, Any]) -> float:
    """Milliseconds from the run's start to its end, by the server's clock. The wait in the queue is left out."""
    run = api.until(api.do("conversations", chat, "messages", text="And now?"), "completed")
    return (
        datetime.fromisoformat(run["finished_at"]) - datetime.fromisoformat(run["started_at"])
    ).total_seconds() * 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        installation = Installation(folder).serve()
        try:
            office = Office(installation.organization(), ScriptedModel())
            seat = office.seat()
            chats = [grow(office, seat, length) for length in (100, 10_000)]
            times = [[turn(office.api, chat) for chat in chats] for _ in range(TURNS)]
        finally:
            installation.close()
    short, long = (statistics.median(column) for column in zip(*times, strict=True))
    print(f"100 items: {short:.1f} ms. 10,000 items: {long:.1f} ms. Ratio: {long / short:.2f}.")


if __name__ == "__main__":
    main()
