import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import teamup.ground.ids
import teamup.ground.models.base
from teamup.ground.db.operations import SealTenants


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("teamup", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Connector",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=teamup.ground.ids.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("failures", models.PositiveIntegerField(default=0, editable=False, help_text="In a row.")),
                ("failure_code", models.CharField(blank=True, editable=False, max_length=40)),
                ("paused_until", models.DateTimeField(editable=False, null=True)),
                ("probed_until", models.DateTimeField(editable=False, null=True)),
                ("name", models.CharField(max_length=30)),
                (
                    "prefix",
                    models.CharField(
                        editable=False, help_text="Its name, as its actions' names start.", max_length=30
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("http", "HTTP API"),
                            ("mcp", "MCP server"),
                            ("github", "GitHub"),
                            ("slack", "Slack"),
                            ("email", "E-mail"),
                        ],
                        max_length=10,
                    ),
                ),
                ("url", models.CharField(blank=True, max_length=500)),
                (
                    "timeout_seconds",
                    models.PositiveIntegerField(
                        default=30,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(600),
                        ],
                    ),
                ),
                (
                    "auth",
                    models.CharField(
                        choices=[
                            ("none", "None"),
                            ("api_key", "API key in a header"),
                            ("bearer", "Bearer token"),
                            ("basic", "User name and password"),
                            ("oauth", "OAuth 2"),
                        ],
                        default="none",
                        max_length=10,
                    ),
                ),
                ("encrypted_secret", models.TextField(blank=True, editable=False)),
                (
                    "secret_number",
                    models.PositiveIntegerField(
                        default=0,
                        editable=False,
                        help_text="Rises with each new secret, which may be another account's.",
                    ),
                ),
                (
                    "header",
                    models.CharField(
                        blank=True, help_text="Carries an API key. Over stdio, a variable.", max_length=100
                    ),
                ),
                ("username", models.CharField(blank=True, max_length=254)),
                ("client_id", models.CharField(blank=True, max_length=500)),
                ("authorize_url", models.CharField(blank=True, max_length=500)),
                ("token_url", models.CharField(blank=True, max_length=500)),
                ("scopes", models.CharField(blank=True, max_length=1000)),
                ("issuer", models.CharField(blank=True, editable=False, max_length=500)),
                ("encrypted_grant", models.TextField(blank=True, editable=False)),
                ("refreshing_until", models.DateTimeField(editable=False, null=True)),
                (
                    "command",
                    models.JSONField(
                        blank=True, default=list, help_text="An MCP server over stdio. Operators only."
                    ),
                ),
                (
                    "repositories",
                    models.JSONField(blank=True, default=list, help_text="On GitHub, as owner/name."),
                ),
                (
                    "channel",
                    models.CharField(
                        blank=True, help_text="Where Slack's webhook posts, for reviewers.", max_length=100
                    ),
                ),
                ("sender", models.CharField(blank=True, help_text="Who e-mail is from.", max_length=254)),
                (
                    "organization",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="teamup.organization",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ConnectorAction",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=teamup.ground.ids.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("name", models.CharField(max_length=64)),
                ("description", models.TextField(blank=True, max_length=4000)),
                ("input_schema", teamup.ground.models.base.VerbatimJSONField(blank=True, default=dict)),
                (
                    "risk",
                    models.CharField(
                        choices=[
                            ("read", "Read"),
                            ("draft", "Draft"),
                            ("publish", "Publish"),
                            ("destructive", "Destructive"),
                        ],
                        max_length=12,
                    ),
                ),
                ("is_enabled", models.BooleanField(default=True)),
                (
                    "is_repeatable",
                    models.BooleanField(
                        default=False, help_text="Sending it twice under one Idempotency-Key does no harm."
                    ),
                ),
                (
                    "method",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("GET", "GET"),
                            ("POST", "POST"),
                            ("PUT", "PUT"),
                            ("PATCH", "PATCH"),
                            ("DELETE", "DELETE"),
                        ],
                        max_length=6,
                    ),
                ),
                ("path", models.CharField(blank=True, max_length=1000)),
                (
                    "tool",
                    teamup.ground.models.base.VerbatimJSONField(
                        blank=True, default=dict, help_text="An MCP tool, as an admin last saw it."
                    ),
                ),
                (
                    "changed_tool",
                    teamup.ground.models.base.VerbatimJSONField(
                        blank=True, help_text="What its server offers now, if that differs.", null=True
                    ),
                ),
                (
                    "connector",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="actions",
                        to="governance.connector",
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="teamup.organization",
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="ConsentRequest",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=teamup.ground.ids.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("token_hash", models.CharField(max_length=64, unique=True)),
                ("encrypted_verifier", models.TextField()),
                (
                    "connector",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="governance.connector",
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="teamup.organization",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="InboxItem",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=teamup.ground.ids.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("kind", models.CharField(max_length=30)),
                ("subject_id", models.UUIDField(db_index=True)),
                ("title", models.CharField(max_length=300)),
                ("summary", models.CharField(blank=True, max_length=300)),
                ("reason", models.CharField(blank=True, max_length=300)),
                (
                    "status",
                    models.CharField(
                        choices=[("open", "Open"), ("closed", "Closed")], default="open", max_length=10
                    ),
                ),
                ("outcome", models.CharField(blank=True, max_length=30)),
                ("closed_by", models.CharField(blank=True, max_length=254)),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "also_for",
                    models.ForeignKey(
                        help_text="Besides the reviewers.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="teamup.organization",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        help_text="Empty: for the admins.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="teamup.team",
                    ),
                ),
                (
                    "work_item",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="teamup.workitem",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Proposal",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=teamup.ground.ids.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("seat_name", models.CharField(max_length=100)),
                (
                    "source",
                    models.CharField(
                        help_text="Who proposed it. Also the name of its journal chain.", max_length=80
                    ),
                ),
                (
                    "batch",
                    models.CharField(
                        help_text="A source's proposals in one batch execute in order.", max_length=36
                    ),
                ),
                ("origin", models.JSONField()),
                ("action", models.CharField(max_length=128)),
                ("verb", models.CharField(help_text="The action, for people.", max_length=200)),
                (
                    "risk",
                    models.CharField(
                        choices=[
                            ("read", "Read"),
                            ("draft", "Draft"),
                            ("publish", "Publish"),
                            ("destructive", "Destructive"),
                        ],
                        max_length=12,
                    ),
                ),
                ("arguments", teamup.ground.models.base.VerbatimJSONField()),
                ("destination", models.JSONField()),
                ("fingerprint", models.CharField(max_length=64)),
                (
                    "original_arguments",
                    teamup.ground.models.base.VerbatimJSONField(
                        help_text="As proposed, if a reviewer edited them.", null=True
                    ),
                ),
                ("original_fingerprint", models.CharField(max_length=64)),
                (
                    "verdict",
                    models.CharField(
                        choices=[("allow", "Allow"), ("hold", "Hold"), ("deny", "Deny")], max_length=5
                    ),
                ),
                ("reason", models.CharField(max_length=300)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("held", "Held"),
                            ("approved", "Approved"),
                            ("executing", "Executing"),
                            ("executed", "Executed"),
                            ("failed", "Failed"),
                            ("denied", "Denied"),
                            ("rejected", "Rejected"),
                            ("skipped", "Skipped"),
                            ("withdrawn", "Withdrawn"),
                            ("unconfirmed", "Unconfirmed"),
                            ("reconciled", "Reconciled"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "decided_by",
                    models.CharField(blank=True, help_text="Empty if no person did.", max_length=254),
                ),
                ("note", models.TextField(blank=True, help_text="The deciding reviewer's note.")),
                ("result", teamup.ground.models.base.VerbatimJSONField(null=True)),
                (
                    "sequel",
                    models.CharField(
                        blank=True,
                        choices=[("open", "Open"), ("done", "Done"), ("failed", "Failed")],
                        help_text="How what it started stands.",
                        max_length=6,
                    ),
                ),
                ("brought_outside_text", models.BooleanField(default=False, help_text="In its result.")),
                (
                    "error",
                    models.TextField(
                        blank=True, help_text="Why it did not take effect, or why that is not known."
                    ),
                ),
                (
                    "waits",
                    models.CharField(
                        blank=True,
                        choices=[("stop", "Stopped by an admin"), ("consent", "Waiting for consent")],
                        max_length=10,
                    ),
                ),
                ("settled_at", models.DateTimeField(null=True)),
                ("job_id", models.UUIDField(help_text="The one job that may send it.", null=True)),
                ("tries", models.PositiveIntegerField(default=0)),
                (
                    "is_in_doubt",
                    models.BooleanField(default=False, help_text="An earlier try may have taken effect."),
                ),
                (
                    "finding",
                    models.CharField(
                        blank=True,
                        choices=[("happened", "It happened"), ("did_not_happen", "It did not happen")],
                        max_length=15,
                    ),
                ),
                ("finding_note", models.TextField(blank=True, max_length=2000)),
                ("found_by", models.CharField(blank=True, max_length=254)),
                (
                    "organization",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="teamup.organization",
                    ),
                ),
                (
                    "retry_of",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="governance.proposal",
                    ),
                ),
                (
                    "seat",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="teamup.seat",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        help_text="What it acts on.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="teamup.workitem",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="teamup.team"
                    ),
                ),
                (
                    "work_item",
                    models.ForeignKey(
                        help_text="What was asked.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="teamup.workitem",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Dispatch",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=teamup.ground.ids.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("number", models.PositiveIntegerField()),
                ("method", models.CharField(max_length=10)),
                ("url", models.TextField()),
                ("request_hash", models.CharField(max_length=64)),
                ("request_size", models.PositiveIntegerField()),
                ("finished_at", models.DateTimeField(null=True)),
                ("ending", models.CharField(blank=True, max_length=12)),
                ("message", models.CharField(blank=True, max_length=400)),
                ("status", models.PositiveIntegerField(null=True)),
                ("response_hash", models.CharField(blank=True, max_length=64)),
                ("response_size", models.PositiveIntegerField(null=True)),
                (
                    "is_late",
                    models.BooleanField(default=False, help_text="Its worker had been given up for dead."),
                ),
                (
                    "receipt",
                    models.CharField(
                        blank=True, help_text="The hash of the finish's journal entry.", max_length=64
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="teamup.organization",
                    ),
                ),
                (
                    "proposal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="dispatches",
                        to="governance.proposal",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "dispatches",
                "ordering": ("number",),
            },
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=teamup.ground.ids.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("reviewer_name", models.CharField(max_length=254)),
                (
                    "decision",
                    models.CharField(
                        choices=[("approved", "Approved"), ("edited", "Edited"), ("rejected", "Rejected")],
                        max_length=10,
                    ),
                ),
                ("note", models.TextField(blank=True, max_length=2000)),
                (
                    "fingerprint",
                    models.CharField(
                        help_text="Of what the reviewer decided on, after any edit.", max_length=64
                    ),
                ),
                (
                    "arguments",
                    teamup.ground.models.base.VerbatimJSONField(
                        blank=True, help_text="The edit, if there was one.", null=True
                    ),
                ),
                (
                    "lesson",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="reviews",
                        to="teamup.memory",
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="teamup.organization",
                    ),
                ),
                (
                    "proposal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reviews",
                        to="governance.proposal",
                    ),
                ),
                (
                    "reviewer",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Stop",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=teamup.ground.ids.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("reason", models.CharField(blank=True, max_length=300)),
                ("stopped_by", models.CharField(max_length=254)),
                (
                    "organization",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="teamup.organization",
                    ),
                ),
                (
                    "seat",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="teamup.seat",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="teamup.team",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Verification",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=teamup.ground.ids.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("asked_by", models.CharField(max_length=254)),
                ("total", models.PositiveBigIntegerField()),
                ("checked", models.PositiveBigIntegerField(default=0)),
                ("problem", models.TextField(blank=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "organization",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="teamup.organization",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.AddConstraint(
            model_name="connector",
            constraint=models.UniqueConstraint(fields=("organization", "prefix"), name="connector_name_once"),
        ),
        migrations.AddConstraint(
            model_name="connectoraction",
            constraint=models.UniqueConstraint(fields=("connector", "name"), name="connector_action_once"),
        ),
        migrations.AddIndex(
            model_name="inboxitem",
            index=models.Index(fields=["organization", "status", "id"], name="inbox_order"),
        ),
        migrations.AddConstraint(
            model_name="inboxitem",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "open")), fields=("kind", "subject_id"), name="asked_once"
            ),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(fields=["source", "batch"], name="proposal_batch"),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(fields=["organization", "status", "id"], name="proposal_order"),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(fields=["source", "fingerprint"], name="proposal_repeats"),
        ),
        migrations.AddConstraint(
            model_name="dispatch",
            constraint=models.UniqueConstraint(fields=("proposal", "number"), name="dispatch_once"),
        ),
        SealTenants(
            "Verification",
            "Connector",
            "ConnectorAction",
            "ConsentRequest",
            "Stop",
            "InboxItem",
            "Proposal",
            "Dispatch",
            "Review",
        ),
    ]
