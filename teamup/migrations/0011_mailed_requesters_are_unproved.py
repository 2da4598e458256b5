"""Nothing authenticated the senders of the mail that was taken in before."""

from typing import Any

from django.db import migrations
from django.db.models import Q

from teamup.ground.tenancy import operator_scope


def mark_mailed_cards(apps: Any, schema_editor: Any) -> None:
    with operator_scope():
        mailboxes = apps.get_model("teamup", "Mailbox").objects.values("pk")
        arrivals = apps.get_model("teamup", "Arrival").objects.filter(source_id__in=mailboxes)
        is_mailed = ~Q(mail_thread="") | ~Q(mail_subject="") | Q(pk__in=arrivals.values("work_item"))
        apps.get_model("teamup", "WorkItem").objects.filter(is_mailed).update(requester_proof="unproved")


class Migration(migrations.Migration):
    dependencies = [("teamup", "0010_requester_proof_and_examined_actions")]
    operations = [migrations.RunPython(mark_mailed_cards, migrations.RunPython.noop)]
