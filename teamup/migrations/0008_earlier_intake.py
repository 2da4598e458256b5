"""Says where the cards and the mail that are already here came from."""

import hashlib
from typing import Any

from django.db import migrations

# Until now, all keys on a board were of one source.
EARLIER_SOURCE = "Earlier imports"


def name_the_earlier_source(apps: Any, schema_editor: Any) -> None:
    cards = apps.get_model("teamup", "WorkItem").objects
    cards.exclude(external_key="").filter(external_source="").update(external_source=EARLIER_SOURCE)
    imports = apps.get_model("teamup", "TableImport").objects
    imports.exclude(status="preview").filter(source="").update(source=EARLIER_SOURCE)


def mark_refusing_webhooks(apps: Any, schema_editor: Any) -> None:
    hooks = apps.get_model("teamup", "Webhook").objects
    hooks.filter(last_news__startswith="The last delivery was refused.").update(problem="refused_payload")


def let_mail_outlive_its_mailbox(apps: Any, schema_editor: Any) -> None:
    arrivals = apps.get_model("teamup", "Arrival").objects
    for mailbox in apps.get_model("teamup", "Mailbox").objects.all():
        arrivals.filter(source_id=mailbox.pk).update(
            team_id=mailbox.team_id, account_hash=_hash(mailbox.username.casefold())
        )

    # A mailbox that was deleted took its arrivals with it. Its cards still name their first and last messages.
    cards = apps.get_model("teamup", "WorkItem").objects.exclude(mail_thread="")
    orphans = cards.exclude(pk__in=arrivals.exclude(work_item=None).values("work_item"))
    for card in list(orphans.only("organization", "team", "mail_thread")):
        for message_id in set(card.mail_thread.split()):
            arrivals.create(
                organization_id=card.organization_id,
                team_id=card.team_id,
                source_id=card.pk,
                key_hash=_hash(message_id),
                work_item_id=card.pk,
            )


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


class Migration(migrations.Migration):
    dependencies = [("teamup", "0007_intake_remembers")]

    operations = [
        migrations.RunPython(name_the_earlier_source, migrations.RunPython.noop),
        migrations.RunPython(mark_refusing_webhooks, migrations.RunPython.noop),
        migrations.RunPython(let_mail_outlive_its_mailbox, migrations.RunPython.noop),
    ]
