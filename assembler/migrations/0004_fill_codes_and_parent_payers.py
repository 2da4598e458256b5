"""Reads the new column and the new rows out of the text that stood for them."""

from typing import Any

from django.db import migrations

from teamup.ground.tenancy import operator_scope


def fill_refusal_codes(apps: Any, schema_editor: Any) -> None:
    with operator_scope():
        undone = apps.get_model("assembler", "Run").objects.exclude(refusal="")
        undone.update(refusal_code="no_effect")
        undone.filter(refusal__startswith="Rejected by ").update(refusal_code="rejected")
        undone.filter(refusal__startswith="Sent back by ").update(refusal_code="sent_back")


def fill_parent_payers(apps: Any, schema_editor: Any) -> None:
    parent_payer = apps.get_model("assembler", "ParentPayer")
    columns = ("organization", "source", "payers", "team_id", "seat_id")
    with operator_scope():
        rows = set()
        for name in ("Charge", "Reservation"):
            calls = apps.get_model("assembler", name).objects.order_by().values_list(*columns).distinct()
            for organization, source, payers, team_id, seat_id in calls.iterator():
                parents = set(payers.split()) - {str(team_id), str(seat_id)}
                rows |= {(organization, source, parent) for parent in parents}
        parent_payer.objects.bulk_create(
            [
                parent_payer(organization_id=key, source=source, payer_id=parent)
                for key, source, parent in rows
            ],
            batch_size=500,
            ignore_conflicts=True,
        )


class Migration(migrations.Migration):
    dependencies = [("assembler", "0003_codes_and_parent_payers")]
    operations = [
        migrations.RunPython(fill_refusal_codes, migrations.RunPython.noop),
        migrations.RunPython(fill_parent_payers, migrations.RunPython.noop),
    ]
