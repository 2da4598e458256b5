"""An organization is closed, and then emptied in batches. Its append-only rows may go from the moment it is closed."""

from importlib import import_module
from typing import Any

from django.db import migrations, models

from teamup.ground.db.operations import DeletableWithClosedOrganization

ONLY_ERASES = import_module("teamup.migrations.0002_journal_guard_and_cache").ONLY_ERASES
MAY_GO = """OLD.organization_id IS NOT NULL AND NOT EXISTS
    (SELECT 1 FROM teamup_organization WHERE id = OLD.organization_id AND suspension <> 'deleting')"""
GUARDS = {
    "sqlite": [
        "DROP TRIGGER journal_no_delete",
        f"""CREATE TRIGGER journal_no_delete BEFORE DELETE ON teamup_journalentry WHEN NOT ({MAY_GO})
            BEGIN SELECT RAISE(ABORT, 'The journal is append-only'); END""",
    ],
    "postgresql": [
        f"""CREATE OR REPLACE FUNCTION journal_guard() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF TG_OP = 'UPDATE' AND {ONLY_ERASES.format(same="IS NOT DISTINCT FROM")} THEN RETURN NEW; END IF;
            IF TG_OP = 'DELETE' AND {MAY_GO} THEN RETURN OLD; END IF;
            RAISE integrity_constraint_violation USING MESSAGE = 'The journal is append-only';
            END $$"""
    ],
}


def replace_the_journals_guard(apps: Any, schema_editor: Any) -> None:
    for statement in GUARDS[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("teamup", "0008_earlier_intake")]
    operations = [
        migrations.AlterField(
            model_name="organization",
            name="suspension",
            field=models.CharField(
                blank=True,
                choices=[
                    ("operator", "By an operator"),
                    ("restore", "Until its restore has finished"),
                    ("deleting", "Until it has been deleted"),
                ],
                max_length=10,
            ),
        ),
        migrations.RunPython(replace_the_journals_guard),
        DeletableWithClosedOrganization("Checkpoint"),
    ]
