import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import teamup.ground.ids
import teamup.ground.models.base
from teamup.ground.db.operations import CreateTogether, SealTenants


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("teamup", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        CreateTogether(
            migrations.CreateModel(
                name="Channel",
                fields=[
                    (
                        "id",
                        models.UUIDField(
                            default=teamup.ground.ids.new_id,
                            editable=False,
                            primary_key=True,
                            serialize=False,
                        ),
                    ),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                    ("name", models.CharField(max_length=100)),
                    (
                        "kind",
                        models.CharField(
                            choices=[("slack", "Slack"), ("webhook", "Signed webhook")], max_length=10
                        ),
                    ),
                    ("host", models.CharField(editable=False, max_length=255)),
                    ("encrypted_url", models.TextField(editable=False)),
                    ("encrypted_secret", models.TextField(blank=True, editable=False)),
                    ("is_enabled", models.BooleanField(default=True)),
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
                            blank=True,
                            help_text="Empty: everything.",
                            null=True,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="teamup.team",
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                    "base_manager_name": "objects",
                },
            ),
            migrations.CreateModel(
                name="Connector",
                fields=[
                    (
                        "id",
                        models.UUIDField(
                            default=teamup.ground.ids.new_id,
                            editable=False,
                            primary_key=True,
                            serialize=False,
                        ),
                    ),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                    (
                        "failures",
                        models.PositiveIntegerField(default=0, editable=False, help_text="In a row."),
                    ),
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
                                ("api_key", "API key"),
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
                            blank=True,
                            help_text="Carries an API key. Over stdio, a variable.",
                            max_length=100,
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
                            blank=True,
                            help_text="Where Slack's webhook posts, for reviewers.",
                            max_length=100,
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
                            default=teamup.ground.ids.new_id,
                            editable=False,
                            primary_key=True,
                            serialize=False,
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
                            default=False,
                            help_text="Sending it twice under one Idempotency-Key does no harm.",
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
                            default=teamup.ground.ids.new_id,
                            editable=False,
                            primary_key=True,
                            serialize=False,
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
                            default=teamup.ground.ids.new_id,
                            editable=False,
                            primary_key=True,
                            serialize=False,
                        ),
                    ),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                    ("kind", models.CharField(max_length=30)),
                    ("subject_id", models.UUIDField(db_index=True)),
                    ("title", models.CharField(max_length=300)),
                    ("summary", models.CharField(blank=True, max_length=300)),
                    ("reason", models.CharField(blank=True, max_length=300)),
                    (
                        "warning",
                        models.CharField(
                            blank=True, help_text="What to check before deciding.", max_length=300
                        ),
                    ),
                    ("risk", models.CharField(blank=True, max_length=12)),
                    (
                        "group",
                        models.CharField(
                            blank=True,
                            help_text="Items of one group can be decided together.",
                            max_length=170,
                        ),
                    ),
                    (
                        "done_by",
                        models.TextField(
                            blank=True,
                            help_text="The people who have done their part, while it waits for others.",
                        ),
                    ),
                    ("claimed_until", models.DateTimeField(null=True)),
                    ("due_at", models.DateTimeField(null=True)),
                    (
                        "told",
                        models.CharField(
                            blank=True,
                            choices=[
                                ("opened", "New"),
                                ("reminder", "Still waiting"),
                                ("escalated", "About to expire"),
                            ],
                            help_text="The latest notification about it.",
                            max_length=10,
                        ),
                    ),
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
                        "claimed_by",
                        models.ForeignKey(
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
                        "seat",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="+",
                            to="teamup.seat",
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
                    (
                        "approvers",
                        models.JSONField(
                            default=list, help_text="The ids of the members that rules name to approve it."
                        ),
                    ),
                ],
            ),
            migrations.CreateModel(
                name="Notification",
                fields=[
                    (
                        "id",
                        models.UUIDField(
                            default=teamup.ground.ids.new_id,
                            editable=False,
                            primary_key=True,
                            serialize=False,
                        ),
                    ),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                    (
                        "news",
                        models.CharField(
                            blank=True,
                            choices=[
                                ("opened", "New"),
                                ("reminder", "Still waiting"),
                                ("escalated", "About to expire"),
                            ],
                            max_length=10,
                        ),
                    ),
                    (
                        "status",
                        models.CharField(
                            choices=[("pending", "Pending"), ("sent", "Sent"), ("failed", "Failed")],
                            default="pending",
                            max_length=10,
                        ),
                    ),
                    ("job_id", models.UUIDField(help_text="The one job that may send it.", null=True)),
                    ("attempts", models.PositiveIntegerField(default=0)),
                    ("error", models.CharField(blank=True, max_length=300)),
                    (
                        "channel",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="governance.channel",
                        ),
                    ),
                    (
                        "item",
                        models.ForeignKey(
                            help_text="Empty for a digest.",
                            null=True,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="governance.inboxitem",
                        ),
                    ),
                    (
                        "member",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="teamup.membership",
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
                    "abstract": False,
                    "base_manager_name": "objects",
                },
            ),
            migrations.CreateModel(
                name="Preference",
                fields=[
                    (
                        "id",
                        models.UUIDField(
                            default=teamup.ground.ids.new_id,
                            editable=False,
                            primary_key=True,
                            serialize=False,
                        ),
                    ),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                    (
                        "mail",
                        models.CharField(
                            choices=[
                                ("each", "For each item: As it arrives, and again if it still waits."),
                                ("hourly", "An hourly digest: One e-mail with all that waits."),
                                ("daily", "A daily digest: One e-mail, at the hour below."),
                                ("off", "Never: I look at the inbox myself."),
                            ],
                            default="each",
                            max_length=10,
                        ),
                    ),
                    (
                        "digest_hour",
                        models.PositiveIntegerField(
                            default=8,
                            help_text="In UTC.",
                            validators=[django.core.validators.MaxValueValidator(23)],
                        ),
                    ),
                    (
                        "member",
                        models.OneToOneField(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="teamup.membership",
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
                    "abstract": False,
                    "base_manager_name": "objects",
                },
            ),
            migrations.CreateModel(
                name="Proposal",
                fields=[
                    (
                        "id",
                        models.UUIDField(
                            default=teamup.ground.ids.new_id,
                            editable=False,
                            primary_key=True,
                            serialize=False,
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
                    (
                        "gist",
                        models.CharField(
                            help_text="Enough of what was proposed to tell it from similar ones.",
                            max_length=200,
                        ),
                    ),
                    ("skill", models.CharField(blank=True, max_length=64)),
                    ("configuration_hash", models.CharField(blank=True, max_length=64)),
                    ("destination", models.JSONField()),
                    ("fingerprint", models.CharField(max_length=64)),
                    (
                        "original_arguments",
                        teamup.ground.models.base.VerbatimJSONField(
                            help_text="As proposed, if a reviewer edited them.", null=True
                        ),
                    ),
                    (
                        "call_hash",
                        models.CharField(
                            help_text="Knows a repeat. Unlike the fingerprint, it outlasts a new secret.",
                            max_length=64,
                        ),
                    ),
                    ("original_call_hash", models.CharField(max_length=64)),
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
                                ("sent_back", "Sent back"),
                                ("expired", "Expired"),
                                ("skipped", "Skipped"),
                                ("withdrawn", "Withdrawn"),
                                ("unconfirmed", "Unconfirmed"),
                                ("reconciled", "Reconciled"),
                            ],
                            max_length=12,
                        ),
                    ),
                    ("expires_at", models.DateTimeField(null=True)),
                    ("approvals_needed", models.PositiveIntegerField(default=1)),
                    (
                        "approvals",
                        models.JSONField(
                            default=list,
                            help_text="Of its present arguments: each one's member, user and name.",
                        ),
                    ),
                    ("allowed_by", models.UUIDField(help_text="The rule that saved it a review.", null=True)),
                    (
                        "is_sampled",
                        models.BooleanField(
                            default=False, help_text="It is reviewed after it has taken effect."
                        ),
                    ),
                    (
                        "decision",
                        models.CharField(
                            blank=True,
                            choices=[
                                ("approved", "Approved"),
                                ("edited", "Edited"),
                                ("rejected", "Rejected"),
                                ("sent_back", "Sent back"),
                                ("upheld", "Found fine"),
                                ("faulted", "Found wrong"),
                            ],
                            help_text="What people made of it.",
                            max_length=10,
                        ),
                    ),
                    ("decided_at", models.DateTimeField(null=True)),
                    (
                        "edit_distance",
                        models.FloatField(help_text="From 0 to 1, for one that people approved.", null=True),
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
                    (
                        "sends_at",
                        models.DateTimeField(
                            help_text="Until then, its approval can be taken back.", null=True
                        ),
                    ),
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
                    ("was_reopened", models.BooleanField(default=False)),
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
                        "revises",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="revisions",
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
                            default=teamup.ground.ids.new_id,
                            editable=False,
                            primary_key=True,
                            serialize=False,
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
                        models.BooleanField(
                            default=False, help_text="Its worker had been given up for dead."
                        ),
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
                name="Replay",
                fields=[
                    (
                        "id",
                        models.UUIDField(
                            default=teamup.ground.ids.new_id,
                            editable=False,
                            primary_key=True,
                            serialize=False,
                        ),
                    ),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                    (
                        "change",
                        models.JSONField(
                            help_text="A rule's id and its new fields, or a seat's id and its new autonomy."
                        ),
                    ),
                    ("total", models.PositiveIntegerField()),
                    ("done", models.PositiveIntegerField(default=0)),
                    ("reviews_saved", models.PositiveIntegerField(default=0)),
                    ("reviews_added", models.PositiveIntegerField(default=0)),
                    ("newly_denied", models.PositiveIntegerField(default=0)),
                    (
                        "errors",
                        models.PositiveIntegerField(
                            default=0, help_text="Proposals on which a rule would have hit an error."
                        ),
                    ),
                    (
                        "regrets",
                        models.JSONField(
                            default=list,
                            help_text="The ids of those that people corrected, and that would have gone out.",
                        ),
                    ),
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
                    (
                        "newly_allowed",
                        models.PositiveIntegerField(
                            default=0, help_text="Denied ones that would have gone out."
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                    "base_manager_name": "objects",
                },
            ),
            migrations.CreateModel(
                name="Review",
                fields=[
                    (
                        "id",
                        models.UUIDField(
                            default=teamup.ground.ids.new_id,
                            editable=False,
                            primary_key=True,
                            serialize=False,
                        ),
                    ),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                    ("reviewer_name", models.CharField(max_length=254)),
                    (
                        "decision",
                        models.CharField(
                            choices=[
                                ("approved", "Approved"),
                                ("edited", "Edited"),
                                ("rejected", "Rejected"),
                                ("sent_back", "Sent back"),
                                ("upheld", "Found fine"),
                                ("faulted", "Found wrong"),
                            ],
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
                        "is_repeat",
                        models.BooleanField(default=False, help_text="Its lesson was there already."),
                    ),
                    ("is_undone", models.BooleanField(default=False)),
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
                    (
                        "taught",
                        models.UUIDField(
                            help_text="The lesson that it made, even after that is deleted.", null=True
                        ),
                    ),
                ],
                options={
                    "ordering": ("id",),
                },
            ),
            migrations.CreateModel(
                name="ReviewPolicy",
                fields=[
                    (
                        "id",
                        models.UUIDField(
                            default=teamup.ground.ids.new_id,
                            editable=False,
                            primary_key=True,
                            serialize=False,
                        ),
                    ),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                    (
                        "undo_seconds",
                        models.PositiveIntegerField(
                            default=5,
                            help_text="How long an approved outside action can be taken back.",
                            validators=[django.core.validators.MaxValueValidator(600)],
                        ),
                    ),
                    (
                        "deadline_seconds",
                        models.PositiveIntegerField(
                            default=259200,
                            blank=True,
                            null=True,
                            help_text="How long a proposal is held before it expires. Without it, none does.",
                            validators=[
                                django.core.validators.MinValueValidator(1),
                                django.core.validators.MaxValueValidator(31622400),
                            ],
                        ),
                    ),
                    (
                        "bar_percent",
                        models.PositiveIntegerField(
                            default=90,
                            help_text="The share approved untouched that an action must be known to reach, before a rule is suggested.",
                            validators=[
                                django.core.validators.MinValueValidator(50),
                                django.core.validators.MaxValueValidator(100),
                            ],
                        ),
                    ),
                    (
                        "sample_percent",
                        models.PositiveIntegerField(
                            default=10,
                            help_text="How much of what an earned rule lets through is reviewed afterwards.",
                            validators=[
                                django.core.validators.MinValueValidator(1),
                                django.core.validators.MaxValueValidator(100),
                            ],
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
                    "verbose_name_plural": "review policies",
                },
            ),
            migrations.CreateModel(
                name="Rule",
                fields=[
                    (
                        "id",
                        models.UUIDField(
                            default=teamup.ground.ids.new_id,
                            editable=False,
                            primary_key=True,
                            serialize=False,
                        ),
                    ),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                    ("name", models.CharField(max_length=100)),
                    (
                        "action",
                        models.CharField(
                            blank=True,
                            help_text="The one action that it is about. Empty: any.",
                            max_length=128,
                        ),
                    ),
                    ("when", models.TextField(help_text="A condition in CEL.", max_length=2000)),
                    (
                        "conditions",
                        models.JSONField(
                            blank=True,
                            default=list,
                            help_text="The form's rows, if `when` was built from them.",
                        ),
                    ),
                    (
                        "effect",
                        models.CharField(
                            choices=[
                                ("allow", "Allow"),
                                ("hold", "Hold"),
                                ("deny", "Deny"),
                                ("raise_risk", "Raise Risk"),
                            ],
                            max_length=10,
                        ),
                    ),
                    (
                        "risk",
                        models.CharField(
                            blank=True,
                            choices=[
                                ("read", "Read"),
                                ("draft", "Draft"),
                                ("publish", "Publish"),
                                ("destructive", "Destructive"),
                            ],
                            help_text="What `raise_risk` raises it to.",
                            max_length=12,
                        ),
                    ),
                    (
                        "approvals",
                        models.PositiveIntegerField(
                            default=1,
                            validators=[
                                django.core.validators.MinValueValidator(1),
                                django.core.validators.MaxValueValidator(10),
                            ],
                        ),
                    ),
                    (
                        "approvers",
                        models.JSONField(
                            blank=True, default=list, help_text="The ids of the only members who may approve."
                        ),
                    ),
                    (
                        "bars_asker",
                        models.BooleanField(
                            default=False, help_text="Whoever asked for the work may not approve it."
                        ),
                    ),
                    (
                        "covers_outside_text",
                        models.BooleanField(
                            default=False, help_text="It allows `action` even after outside text was read."
                        ),
                    ),
                    ("ends_at", models.DateTimeField(blank=True, null=True)),
                    ("is_enabled", models.BooleanField(default=True)),
                    (
                        "drafted_by",
                        models.CharField(
                            blank=True, help_text="Set until an admin confirms it.", max_length=254
                        ),
                    ),
                    (
                        "grounds",
                        models.CharField(
                            blank=True,
                            help_text="Why it was suggested, or why it was switched off.",
                            max_length=300,
                        ),
                    ),
                    (
                        "earned_under",
                        models.CharField(
                            blank=True,
                            help_text="The configuration that it holds for.",
                            max_length=64,
                            null=True,
                        ),
                    ),
                    (
                        "sample_percent",
                        models.PositiveIntegerField(
                            default=0, validators=[django.core.validators.MaxValueValidator(100)]
                        ),
                    ),
                    ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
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
                name="Stop",
                fields=[
                    (
                        "id",
                        models.UUIDField(
                            default=teamup.ground.ids.new_id,
                            editable=False,
                            primary_key=True,
                            serialize=False,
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
                            default=teamup.ground.ids.new_id,
                            editable=False,
                            primary_key=True,
                            serialize=False,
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
                constraint=models.UniqueConstraint(
                    fields=("organization", "prefix"), name="connector_name_once"
                ),
            ),
            migrations.AddConstraint(
                model_name="connectoraction",
                constraint=models.UniqueConstraint(
                    fields=("connector", "name"), name="connector_action_once"
                ),
            ),
            migrations.AddIndex(
                model_name="inboxitem",
                index=models.Index(fields=["organization", "status", "id"], name="inbox_order"),
            ),
            migrations.AddIndex(
                model_name="inboxitem",
                index=models.Index(
                    condition=models.Q(("status", "open")),
                    fields=["organization", "created_at", "id"],
                    name="inbox_waiting",
                ),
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
                index=models.Index(fields=["seat", "id"], name="proposal_by_seat"),
            ),
            migrations.AddIndex(
                model_name="proposal",
                index=models.Index(fields=["call_hash"], name="proposal_repeats"),
            ),
            migrations.AddIndex(
                model_name="proposal",
                index=models.Index(
                    condition=models.Q(("decision", ""), _negated=True),
                    fields=["seat", "action", "id"],
                    name="proposal_record",
                ),
            ),
            migrations.AddIndex(
                model_name="proposal",
                index=models.Index(
                    condition=models.Q(("decision", ""), _negated=True),
                    fields=["team", "action", "decided_at"],
                    name="proposal_precedent",
                ),
            ),
            migrations.AddConstraint(
                model_name="dispatch",
                constraint=models.UniqueConstraint(fields=("proposal", "number"), name="dispatch_once"),
            ),
            migrations.AddConstraint(
                model_name="reviewpolicy",
                constraint=models.UniqueConstraint(fields=("organization",), name="one_review_policy"),
            ),
        ),
        SealTenants(
            "Verification",
            "Connector",
            "ConnectorAction",
            "ConsentRequest",
            "Stop",
            "Rule",
            "ReviewPolicy",
            "InboxItem",
            "Channel",
            "Preference",
            "Notification",
            "Replay",
            "Proposal",
            "Dispatch",
            "Review",
        ),
    ]
