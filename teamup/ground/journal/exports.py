"""The journal as JSON Lines."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from teamup.ground.journal import writer
from teamup.ground.models import JournalEntry
from teamup.ground.models.journal import Checkpoint
from teamup.ground.rows import in_batches

BATCH = 500


def export_batches() -> Iterator[str]:
    """Chain by chain, and then a seal over all of them, so that no line can be dropped from the file."""
    if retired := writer.public_keys()[1:]:
        yield _line(writer.signed_statement("keys", earlier=retired))
    count, running = 0, hashlib.sha256()
    entries = JournalEntry.objects.order_by("chain", "position")
    batch = list(entries[:BATCH])
    while batch:
        yield "".join(
            _line({"number": count + place} | writer.exported(entry))
            for place, entry in enumerate(batch, start=1)
        )
        running.update("".join(entry.hash for entry in batch).encode())
        count, last = count + len(batch), batch[-1]
        later = entries.filter(chain__gte=last.chain).exclude(chain=last.chain, position__lte=last.position)
        batch = list(later[:BATCH])
    yield _line(writer.signed_statement("seal", entries=count, digest=running.hexdigest()))


def extract_batches(entries: QuerySet[JournalEntry]) -> Iterator[str]:
    """Some entries, in order of time. Each is signed, but together they are no chain."""
    return ("".join(_line(writer.exported(entry)) for entry in batch) for batch in in_batches(entries))


def checkpoint_batches() -> Iterator[str]:
    return ("".join(f"{one.line}\n" for one in batch) for batch in in_batches(Checkpoint.objects.all(), 20))


def _line(value: dict[str, Any]) -> str:
    return json.dumps(value) + "\n"
