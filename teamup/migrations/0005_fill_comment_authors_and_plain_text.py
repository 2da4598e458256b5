"""Finds who wrote each stored comment, and which stored descriptions are a customer's message.

The journal says both. A name would not do for an author, since two people can have the same one.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db import migrations
from django.db.models import Q

from teamup.ground.tenancy import operator_scope

BATCH = 500


def fill(apps: Any, schema_editor: Any) -> None:
    with operator_scope():
        _fill_authors(apps)
        _mark_plain_descriptions(apps)


def _fill_authors(apps: Any) -> None:
    written_by = defaultdict(list)
    entries = _entries(apps, "comment.added").filter(actor__startswith="person:").exclude(content="")
    for actor, content in entries.values_list("actor", "content"):
        written_by[actor].append(json.loads(content)["comment"])
    comments = apps.get_model("teamup", "Comment").objects
    for user_id in apps.get_model("teamup", "User").objects.values_list("pk", flat=True):
        for batch in _batches(written_by[f"person:{user_id}"]):
            comments.filter(pk__in=batch).update(author_id=user_id)


def _mark_plain_descriptions(apps: Any) -> None:
    cards = apps.get_model("teamup", "WorkItem").objects
    cards.filter(~Q(mail_subject="") | ~Q(mail_thread="")).update(has_plain_description=True)
    subjects = _entries(apps, "work_item.created").filter(actor="outside").values_list("subject", flat=True)
    from_outside = [subject.removeprefix("workitem:") for subject in subjects]
    for batch in _batches(from_outside):
        cards.filter(pk__in=batch).exclude(requester="").update(has_plain_description=True)


def _entries(apps: Any, code: str) -> Any:
    return apps.get_model("teamup", "JournalEntry").objects.filter(code=code)


def _batches(ids: list[str]) -> Iterator[list[str]]:
    for start in range(0, len(ids), BATCH):
        yield ids[start : start + BATCH]


class Migration(migrations.Migration):
    dependencies = [("teamup", "0004_comment_author_and_plain_text")]
    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
