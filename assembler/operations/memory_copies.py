"""Takes erased memories out of everything that stored a copy: prompts, searches, transcripts and rehearsals.

Only the memory's words go. The rest is other cards' history, and a run that is not finished goes on with it.
"""

import json
import re
from collections.abc import Collection
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from assembler.conversations.models import Item, Setup, Turn
from assembler.learning.models import Trial
from assembler.prompts.fitting import as_lesson
from assembler.providers import sessions
from assembler.providers.tokens import CUT_MARK, fenced
from assembler.runs.models import MemoryUse, Run
from governance.inbox.models import InboxItem
from governance.lessons.conflicts import CONFLICT_KIND
from governance.proposals.models import Proposal
from teamup.ground.models import JournalEntry
from teamup.ground.rows import in_batches
from teamup.ground.text import one_line
from teamup.memory.models import Memory

ERASED = "[Erased]"
SEARCH = "search_memory"
# Where an agent writes fewer characters than this that equal a memory, it may well be chance.
SHORTEST_QUOTATION = 12


def erase_copies(memory_ids: Collection[UUID], *, since: datetime) -> None:
    """Call it while the journal still has the memories' entries. None of them is older than `since`."""
    if not memory_ids:
        return
    wordings = _wordings(memory_ids)
    readers = _erase_from_prompts(memory_ids) | _erase_from_searches(wordings, since)
    # The longest first, since one wording can hold another.
    quotable = sorted((text for text in wordings if len(text) >= SHORTEST_QUOTATION), key=len, reverse=True)
    for conversation_id in readers:
        _erase_quotations(conversation_id, quotable)
        # A provider that keeps a session has its own copy.
        sessions.release(conversation_id=conversation_id)
    _erase_from_column(Trial.objects.filter(created_at__gte=since), "arguments", quotable)
    conflicts = InboxItem.objects.filter(kind=CONFLICT_KIND)
    conflicts.filter(summary__in=[one_line(text, 300) for text in wordings]).update(summary=ERASED)


def _wordings(memory_ids: Collection[UUID]) -> set[str]:
    """Every text that they have had. Only the journal knows those that were reworded or deleted."""
    stored = Memory.objects.filter(pk__in=memory_ids).values_list("text", "first_note", "example")
    wordings = {text for texts in stored for text in texts}
    entries = JournalEntry.objects.filter(subject__in=[f"memory:{key}" for key in memory_ids])
    for content in entries.exclude(content="").values_list("content", flat=True):
        facts = json.loads(content)
        wordings.add(facts.get("changes", facts).get("text", ""))
    return wordings - {""}


def _erase_from_prompts(memory_ids: Collection[UUID]) -> set[UUID]:
    """Returns the conversations whose prompts had them."""
    erased_ids = {str(key) for key in memory_ids}
    uses = MemoryUse.objects.filter(memory_id__in=memory_ids)
    runs = Run.objects.filter(pk__in=uses.values("run")).select_related("setup")
    conversations = set()
    for batch in in_batches(runs.only("trace", "conversation", "setup__instructions"), 100):
        for run in batch:
            conversations.add(run.conversation_id)
            if run.trace is None or run.setup is None:
                continue
            instructions = run.setup.instructions
            for part in run.trace["parts"]:
                if part["kind"] == "memory" and part["id"] in erased_ids:
                    instructions = _without_memory(instructions, part["text"])
                    part["text"] = ERASED
            Setup.objects.filter(pk=run.setup.pk).update(instructions=instructions)
            Run.objects.filter(pk=run.pk).update(trace=run.trace)
    return conversations


def _without_memory(instructions: str, text: str) -> str:
    """In a prompt, a memory has a tag of its own. Its example may follow it there, or it may be cut short."""

    def replacement(found: re.Match[str]) -> str:
        start, name, inside, end = found.groups()
        # Each kind of tag escapes some of the text.
        tagged = fenced("", text) if name == "data" else as_lesson("", text)
        written = tagged.partition("\n")[2].rpartition("\n")[0]
        is_whole = inside == written or inside.startswith(f"{written}\n")
        is_cut = inside.endswith(CUT_MARK) and written.startswith(inside.removesuffix(CUT_MARK).rstrip())
        return f"{start}{ERASED}{end}" if is_whole or is_cut else found[0]

    kinds = "|".join(Memory.Kind.values)
    start_tag = rf'<(data(?= kind="(?:{kinds})")|lesson(?= date=))[^>\n]*>\n'
    return re.sub(rf"(?s)({start_tag})(.*?)(\n</\2>)", replacement, instructions)


def _erase_from_searches(wordings: set[str], since: datetime) -> set[UUID]:
    """A search is stored as a proposal's result, and as what its agent was told. Returns those conversations."""
    searches = Proposal.objects.filter(action=SEARCH, created_at__gte=since).only("result")
    for batch in in_batches(searches):
        for search in batch:
            found = [one for one in (search.result or {}).get("memories", []) if one["text"] in wordings]
            for memory in found:
                memory["text"] = ERASED
            if found:
                Proposal.objects.filter(pk=search.pk).update(result=search.result)

    results = Item.objects.filter(kind=Item.Kind.RESULT, created_at__gte=since)
    results = results.alias(stored=Cast("data", TextField())).filter(stored__contains=f'"{SEARCH}"')
    conversations = set()
    for items in in_batches(results):
        for item in items:
            if (told := _search_without(item.text, wordings)) != item.text:
                Item.objects.filter(pk=item.pk).update(data=item.data | {"text": told})
                conversations.add(item.conversation_id)
    return conversations


def _search_without(told: str, wordings: set[str]) -> str:
    """It is JSON as text, and may be cut in the middle of a memory."""
    erased = f'"text": "{ERASED}"'
    for wording in wordings:
        entry = f'"text": {json.dumps(wording, ensure_ascii=False)}'
        told = told.replace(entry, erased)
        last = told.rfind('"text": "')
        if told.endswith(CUT_MARK) and last >= 0 and entry.startswith(told[last:].removesuffix(CUT_MARK)):
            told = told[:last] + erased + CUT_MARK
    return told


def _erase_quotations(conversation_id: UUID, wordings: list[str]) -> None:
    """From what a model wrote after it had read them. A call stays as it was proposed and reviewed."""
    written = Item.objects.filter(conversation=conversation_id).exclude(kind=Item.Kind.CALL)
    for batch in in_batches(written):
        for item in batch:
            if item.role != "user" and (data := _without(item.data, wordings)) != item.data:
                Item.objects.filter(pk=item.pk).update(data=data)
    _erase_from_column(Run.objects.filter(conversation=conversation_id), "output", wordings)
    sources = [run.source for run in Run.objects.filter(conversation=conversation_id).only("pk")]
    _erase_from_column(Proposal.objects.filter(source__in=sources), "because", wordings)
    for turns in in_batches(Turn.objects.filter(conversation=conversation_id).only("provider_state")):
        # A provider signs its state, so it can't be changed. A turn can be replayed without it.
        quoting = [one.pk for one in turns if _without(one.provider_state, wordings) != one.provider_state]
        Turn.objects.filter(pk__in=quoting).update(provider_state={})


def _erase_from_column(rows: QuerySet[Any], column: str, wordings: list[str]) -> None:
    for batch in in_batches(rows.only(column)):
        for row in batch:
            stored = getattr(row, column)
            if (erased := _without(stored, wordings)) != stored:
                rows.filter(pk=row.pk).update(**{column: erased})


def _without(value: Any, wordings: list[str]) -> Any:
    """Text or JSON, with each of the wordings replaced."""
    if isinstance(value, dict):
        return {name: _without(inner, wordings) for name, inner in value.items()}
    if isinstance(value, list):
        return [_without(inner, wordings) for inner in value]
    if isinstance(value, str):
        for wording in wordings:
            value = value.replace(wording, ERASED)
    return value
