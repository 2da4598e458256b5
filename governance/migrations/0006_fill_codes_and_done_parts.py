"""Reads the new columns and the new rows out of the text that stood for them."""

from typing import Any

from django.db import migrations

from teamup.ground.tenancy import operator_scope


def fill_codes(apps: Any, schema_editor: Any) -> None:
    with operator_scope():
        # A stop of one team or seat is always a person's, whatever reason they typed.
        stops = apps.get_model("governance", "Stop").objects.filter(team=None, seat=None)
        stops.filter(reason__startswith="It was restored from a backup of").update(cause="restore")
        stops.filter(reason="The organization is suspended.").update(cause="suspension")
        denied = apps.get_model("governance", "Proposal").objects.filter(status="denied")
        denied.filter(reason__endswith="is not among this seat's actions.").update(
            reason_code="not_its_action"
        )


def fill_done_parts(apps: Any, schema_editor: Any) -> None:
    done_part = apps.get_model("governance", "DonePart")
    users = apps.get_model("teamup", "User").objects
    with operator_scope():
        for item in list(apps.get_model("governance", "InboxItem").objects.exclude(done_by="")):
            user_ids = [label.partition(":")[2] for label in item.done_by.split()]
            for user in users.filter(pk__in=filter(None, user_ids)):
                done_part.objects.get_or_create(organization_id=item.organization_id, item=item, user=user)


class Migration(migrations.Migration):
    dependencies = [("governance", "0005_codes_and_done_parts")]
    operations = [
        migrations.RunPython(fill_codes, migrations.RunPython.noop),
        migrations.RunPython(fill_done_parts, migrations.RunPython.noop),
    ]
