"""Makes the journal append-only, and adds the cache's table.

On SQLite, a later migration that rebuilds the journal's table must make its triggers again.
"""

from typing import Any

from django.core.management import call_command
from django.db import migrations

KEPT = "id created_at organization_id chain position code actor subject action team content_hash previous hash key_id signature"
ONLY_ERASES = "NEW.content = '' AND NEW.salt = '' AND " + " AND ".join(
    f'NEW."{name}" {{same}} OLD."{name}"' for name in KEPT.split()
)
OUTLIVES_ORGANIZATION = "OLD.organization_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM teamup_organization WHERE id = OLD.organization_id)"
GUARDS = {
    "sqlite": [
        f"""CREATE TRIGGER journal_no_{change} BEFORE {change} ON teamup_journalentry WHEN NOT ({allowed})
            BEGIN SELECT RAISE(ABORT, 'The journal is append-only'); END"""
        for change, allowed in (("update", ONLY_ERASES.format(same="IS")), ("delete", OUTLIVES_ORGANIZATION))
    ],
    "postgresql": [
        f"""CREATE FUNCTION journal_guard() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF TG_OP = 'UPDATE' AND {ONLY_ERASES.format(same="IS NOT DISTINCT FROM")} THEN RETURN NEW; END IF;
            IF TG_OP = 'DELETE' AND {OUTLIVES_ORGANIZATION} THEN RETURN OLD; END IF;
            RAISE integrity_constraint_violation USING MESSAGE = 'The journal is append-only';
            END $$""",
        """CREATE TRIGGER journal_guard BEFORE UPDATE OR DELETE ON teamup_journalentry
           FOR EACH ROW EXECUTE FUNCTION journal_guard()""",
    ],
}


def install(apps: Any, schema_editor: Any) -> None:
    for statement in GUARDS[schema_editor.connection.vendor]:
        schema_editor.execute(statement)
    call_command("createcachetable", "teamup_cache", database=schema_editor.connection.alias, verbosity=0)


class Migration(migrations.Migration):
    dependencies = [("teamup", "0001_initial")]
    operations = [migrations.RunPython(install)]
