"""Migration operations of our own: mostly the walls that the database itself keeps."""

from typing import Any

from django.db.migrations import CreateModel
from django.db.migrations.operations.base import Operation

# As subqueries, the setting is read once for a statement and not once for each row.
_IN_SCOPE = """
    organization_id = (SELECT nullif(nullif(current_setting('teamup.tenant', true), ''), 'operator')::uuid)
    OR (SELECT current_setting('teamup.tenant', true) = 'operator')
"""


class CreateTogether(Operation):
    """Creates the models of these operations, with their fields and indexes, in one step.

    After each operation by itself, Django would rebuild every related model, and a first start would be slow.
    """

    reversible = False

    def __init__(self, *operations: Operation) -> None:
        self.operations = operations

    def state_forwards(self, app_label: str, state: Any) -> None:
        vars(state).pop("apps", None)
        for operation in self.operations:
            operation.state_forwards(app_label, state)

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        for operation in self.operations:
            if isinstance(operation, CreateModel):
                schema_editor.create_model(to_state.apps.get_model(app_label, operation.name))

    def describe(self) -> str:
        return "Create the tables"


class SealTenants(Operation):
    """Forces row-level security on these models' tables. SQLite has none."""

    def __init__(self, *model_names: str) -> None:
        self.model_names = model_names

    def state_forwards(self, app_label: str, state: Any) -> None:
        """Policies are not part of a model's state."""

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        for table in self._tables(app_label, schema_editor, to_state):
            schema_editor.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
            schema_editor.execute(f"CREATE POLICY tenant ON {table} USING ({_IN_SCOPE})")

    def database_backwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        for table in self._tables(app_label, schema_editor, from_state):
            schema_editor.execute(f"DROP POLICY tenant ON {table}")
            schema_editor.execute(f"ALTER TABLE {table} DISABLE ROW LEVEL SECURITY")

    def describe(self) -> str:
        return f"Force row-level security on {', '.join(self.model_names)}"

    def _tables(self, app_label: str, schema_editor: Any, state: Any) -> list[str]:
        if schema_editor.connection.vendor != "postgresql":
            return []
        return [state.apps.get_model(app_label, name)._meta.db_table for name in self.model_names]


class DeletableWithClosedOrganization(Operation):
    """Lets an append-only table's rows go while their organization is being deleted, which takes many transactions."""

    reversible = False

    def __init__(self, model_name: str) -> None:
        self.model_name = model_name

    def state_forwards(self, app_label: str, state: Any) -> None:
        """Triggers are not part of a model's state."""

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        table = to_state.apps.get_model(app_label, self.model_name)._meta.db_table
        is_kept = "EXISTS (SELECT 1 FROM teamup_organization WHERE id = OLD.organization_id AND suspension <> 'deleting')"
        if schema_editor.connection.vendor == "sqlite":
            schema_editor.execute(f"DROP TRIGGER {table}_no_delete")
            schema_editor.execute(
                f"CREATE TRIGGER {table}_no_delete BEFORE DELETE ON {table} WHEN {is_kept} "
                "BEGIN SELECT RAISE(ABORT, 'This table is append-only'); END"
            )
            return
        schema_editor.execute(
            f"CREATE OR REPLACE FUNCTION {table}_guard() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
            f"IF {is_kept} THEN RAISE integrity_constraint_violation USING MESSAGE = 'This table is append-only'; END IF; "
            "RETURN OLD; END $$"
        )

    def describe(self) -> str:
        return f"Let {self.model_name} go with a closed organization"


class AppendOnly(Operation):
    """No row changes, and rows go only after their organization. SQLite loses this if it rebuilds the table."""

    reversible = False

    def __init__(self, model_name: str) -> None:
        self.model_name = model_name

    def state_forwards(self, app_label: str, state: Any) -> None:
        """Triggers are not part of a model's state."""

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        table = to_state.apps.get_model(app_label, self.model_name)._meta.db_table
        is_kept = "EXISTS (SELECT 1 FROM teamup_organization WHERE id = OLD.organization_id)"
        if schema_editor.connection.vendor == "sqlite":
            for change in ("update", "delete"):
                schema_editor.execute(
                    f"CREATE TRIGGER {table}_no_{change} BEFORE {change} ON {table} WHEN {is_kept} "
                    "BEGIN SELECT RAISE(ABORT, 'This table is append-only'); END"
                )
            return
        schema_editor.execute(
            f"CREATE FUNCTION {table}_guard() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
            f"IF {is_kept} THEN RAISE integrity_constraint_violation USING MESSAGE = 'This table is append-only'; END IF; "
            "RETURN OLD; END $$"
        )
        schema_editor.execute(
            f"CREATE TRIGGER guard BEFORE UPDATE OR DELETE ON {table} FOR EACH ROW EXECUTE FUNCTION {table}_guard()"
        )

    def describe(self) -> str:
        return f"Make {self.model_name} append-only"
