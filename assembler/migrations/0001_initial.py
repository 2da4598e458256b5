import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import teamup.ground.ids
import teamup.ground.models.base
from teamup.ground.db.operations import AppendOnly, CreateTogether, SealTenants


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("governance", "0001_initial"),
        ("skills", "0001_initial"),
        ("teamup", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        CreateTogether(
            migrations.CreateModel(
                name="SessionDeletion",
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
                    ("organization_slug", models.CharField(max_length=50)),
                    ("provider", models.CharField(max_length=30)),
                    ("base_url", models.CharField(max_length=500)),
                    ("is_address_allowed", models.BooleanField()),
                    ("encrypted_api_key", models.TextField(blank=True)),
                    ("attempt_id", models.UUIDField(help_text="Finds a session whose id never arrived.")),
                    ("session_id", models.CharField(blank=True, max_length=300)),
                    ("attempts", models.PositiveIntegerField(default=0)),
                    ("error_code", models.CharField(blank=True, max_length=40)),
                ],
                options={
                    "abstract": False,
                },
            ),
            migrations.CreateModel(
                name="Agent",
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
                    ("instructions", models.TextField(blank=True, max_length=50000)),
                    (
                        "skills",
                        models.JSONField(
                            blank=True,
                            default=list,
                            help_text="Keys, in order. The first is the primary skill.",
                        ),
                    ),
                    (
                        "pinned_skills",
                        models.JSONField(
                            blank=True,
                            default=dict,
                            help_text="A version's number by key. The others follow the latest.",
                        ),
                    ),
                    (
                        "max_steps",
                        models.PositiveIntegerField(
                            default=20,
                            help_text="Model calls in one run.",
                            validators=[
                                django.core.validators.MinValueValidator(1),
                                django.core.validators.MaxValueValidator(500),
                            ],
                        ),
                    ),
                    (
                        "max_tokens",
                        models.PositiveIntegerField(
                            default=1000000,
                            help_text="In and out, in one run.",
                            validators=[
                                django.core.validators.MinValueValidator(1),
                                django.core.validators.MaxValueValidator(1000000000),
                            ],
                        ),
                    ),
                    (
                        "max_seconds",
                        models.PositiveIntegerField(
                            default=1800,
                            help_text="Seconds in model calls. Waiting is not counted.",
                            validators=[
                                django.core.validators.MinValueValidator(1),
                                django.core.validators.MaxValueValidator(86400),
                            ],
                        ),
                    ),
                    (
                        "compact_after_turns",
                        models.PositiveIntegerField(
                            default=40,
                            help_text="Turns before older ones are summarized.",
                            validators=[
                                django.core.validators.MinValueValidator(2),
                                django.core.validators.MaxValueValidator(1000),
                            ],
                        ),
                    ),
                    (
                        "compact_overlap",
                        models.PositiveIntegerField(
                            default=2,
                            help_text="Summarized turns that are still shown whole.",
                            validators=[
                                django.core.validators.MinValueValidator(0),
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
                    (
                        "seat",
                        models.OneToOneField(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="agent",
                            to="teamup.seat",
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                    "base_manager_name": "objects",
                },
            ),
            migrations.CreateModel(
                name="Budget",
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
                        "unit",
                        models.CharField(choices=[("usd", "US dollars"), ("tokens", "Tokens")], max_length=6),
                    ),
                    (
                        "limit",
                        models.DecimalField(
                            decimal_places=6,
                            max_digits=18,
                            validators=[django.core.validators.MinValueValidator(0)],
                        ),
                    ),
                    (
                        "period",
                        models.CharField(
                            choices=[("month", "Month"), ("day", "Day")], default="month", max_length=5
                        ),
                    ),
                    ("counted_from", models.DateTimeField(editable=False, null=True)),
                    (
                        "spent",
                        models.DecimalField(decimal_places=9, default=0, editable=False, max_digits=24),
                    ),
                    ("unpriced_calls", models.PositiveIntegerField(default=0, editable=False)),
                    ("has_warned", models.BooleanField(default=False, editable=False)),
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
                    "base_manager_name": "objects",
                },
            ),
            migrations.CreateModel(
                name="Conversation",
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
                        "is_internal",
                        models.BooleanField(
                            default=False, help_text="It serves one run, and can't be opened by itself."
                        ),
                    ),
                    (
                        "key",
                        models.CharField(
                            blank=True,
                            help_text="A name that its caller chose, unique for its seat.",
                            max_length=200,
                        ),
                    ),
                    ("title", models.CharField(blank=True, max_length=300)),
                    ("state", models.JSONField(blank=True, default=dict)),
                    (
                        "revision",
                        models.PositiveIntegerField(default=0, help_text="Rises with every append."),
                    ),
                    ("length", models.PositiveIntegerField(default=0)),
                    (
                        "history_start",
                        models.PositiveIntegerField(
                            default=0, help_text="A summary stands in for the items before this."
                        ),
                    ),
                    ("last_turn_id", models.UUIDField(null=True)),
                    ("has_outside_text", models.BooleanField(default=False)),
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
                            related_name="conversations",
                            to="teamup.seat",
                        ),
                    ),
                    (
                        "started_by",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="+",
                            to=settings.AUTH_USER_MODEL,
                        ),
                    ),
                    (
                        "team",
                        models.ForeignKey(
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
                name="Delegation",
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
                        "agent",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="delegations",
                            to="assembler.agent",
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
                            on_delete=django.db.models.deletion.CASCADE, related_name="+", to="teamup.seat"
                        ),
                    ),
                ],
                options={
                    "ordering": ("id",),
                },
            ),
            migrations.CreateModel(
                name="Example",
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
                        "task",
                        models.TextField(
                            help_text="What the agent was told, which outlives its conversation."
                        ),
                    ),
                    ("kept_by", models.CharField(max_length=254)),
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
                        models.OneToOneField(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="governance.proposal",
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                    "base_manager_name": "objects",
                },
            ),
            migrations.CreateModel(
                name="ModelConnection",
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
                    ("name", models.CharField(max_length=100)),
                    ("provider", models.CharField(max_length=30)),
                    ("model", models.CharField(max_length=200)),
                    ("base_url", models.CharField(blank=True, max_length=500)),
                    ("encrypted_api_key", models.TextField(blank=True)),
                    (
                        "context_tokens",
                        models.PositiveIntegerField(
                            validators=[
                                django.core.validators.MinValueValidator(2048),
                                django.core.validators.MaxValueValidator(10000000),
                            ]
                        ),
                    ),
                    (
                        "max_output_tokens",
                        models.PositiveIntegerField(
                            validators=[
                                django.core.validators.MinValueValidator(16),
                                django.core.validators.MaxValueValidator(1000000),
                            ]
                        ),
                    ),
                    (
                        "input_price",
                        models.DecimalField(
                            blank=True,
                            decimal_places=6,
                            help_text="US dollars for a million tokens. It replaces the list price.",
                            max_digits=12,
                            null=True,
                            validators=[django.core.validators.MinValueValidator(0)],
                        ),
                    ),
                    (
                        "output_price",
                        models.DecimalField(
                            blank=True,
                            decimal_places=6,
                            help_text="US dollars for a million tokens.",
                            max_digits=12,
                            null=True,
                            validators=[django.core.validators.MinValueValidator(0)],
                        ),
                    ),
                    (
                        "cached_input_price",
                        models.DecimalField(
                            blank=True,
                            decimal_places=6,
                            help_text="By default, the input price.",
                            max_digits=12,
                            null=True,
                            validators=[django.core.validators.MinValueValidator(0)],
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
                },
            ),
            migrations.CreateModel(
                name="Embeddings",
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
                        "least_similarity",
                        models.FloatField(
                            default=0.3,
                            help_text="The cosine below which a memory is left out. What suits depends on the model.",
                            validators=[
                                django.core.validators.MinValueValidator(0),
                                django.core.validators.MaxValueValidator(1),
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
                    (
                        "connection",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="assembler.modelconnection",
                        ),
                    ),
                ],
                options={
                    "verbose_name_plural": "embeddings",
                },
            ),
            migrations.AddField(
                model_name="agent",
                name="fallback_connection",
                field=models.ForeignKey(
                    blank=True,
                    null=True,
                    on_delete=django.db.models.deletion.SET_NULL,
                    related_name="+",
                    to="assembler.modelconnection",
                ),
            ),
            migrations.AddField(
                model_name="agent",
                name="model_connection",
                field=models.ForeignKey(
                    null=True,
                    on_delete=django.db.models.deletion.SET_NULL,
                    related_name="+",
                    to="assembler.modelconnection",
                ),
            ),
            migrations.AddField(
                model_name="agent",
                name="summary_connection",
                field=models.ForeignKey(
                    blank=True,
                    null=True,
                    on_delete=django.db.models.deletion.SET_NULL,
                    related_name="+",
                    to="assembler.modelconnection",
                ),
            ),
            migrations.CreateModel(
                name="OpenAIDoor",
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
                    ("is_open", models.BooleanField()),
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
                    "verbose_name": "OpenAI door",
                },
            ),
            migrations.CreateModel(
                name="PipelineStep",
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
                    ("position", models.PositiveIntegerField()),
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
                        "pipeline",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="pipeline_steps",
                            to="teamup.seat",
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
                ],
                options={
                    "ordering": ("position",),
                },
            ),
            migrations.CreateModel(
                name="ProviderSession",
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
                        "conversation_id",
                        models.UUIDField(help_text="Empty if it serves one call.", null=True, unique=True),
                    ),
                    (
                        "session_id",
                        models.CharField(
                            blank=True, help_text="Empty until the provider has answered.", max_length=300
                        ),
                    ),
                    ("setup_hash", models.CharField(max_length=64)),
                    (
                        "seed_hash",
                        models.CharField(help_text="Of the history that it was opened with.", max_length=64),
                    ),
                    (
                        "connection",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="sessions",
                            to="assembler.modelconnection",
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
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="teamup.seat",
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                    "base_manager_name": "objects",
                },
            ),
            migrations.CreateModel(
                name="Rehearsal",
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
                    ("finished_at", models.DateTimeField(null=True)),
                    (
                        "connection",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="assembler.modelconnection",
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
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="teamup.seat",
                        ),
                    ),
                    (
                        "skill_version",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="skills.skillversion",
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                    "base_manager_name": "objects",
                },
            ),
            migrations.CreateModel(
                name="Reservation",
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
                        "source",
                        models.CharField(help_text="A run, or whatever else made the call.", max_length=80),
                    ),
                    (
                        "payers",
                        models.TextField(
                            blank=True, help_text="The ids of its team and seat, and of its parents'."
                        ),
                    ),
                    ("team_id", models.UUIDField(null=True)),
                    ("team_name", models.CharField(blank=True, max_length=100)),
                    ("seat_id", models.UUIDField(null=True)),
                    ("seat_name", models.CharField(blank=True, max_length=100)),
                    ("connection_id", models.UUIDField()),
                    ("provider", models.CharField(max_length=30)),
                    ("model", models.CharField(max_length=200)),
                    ("input_tokens", models.PositiveIntegerField()),
                    ("output_tokens", models.PositiveIntegerField()),
                    (
                        "cost",
                        models.DecimalField(
                            decimal_places=9,
                            help_text="US dollars. Empty if no price is known.",
                            max_digits=18,
                            null=True,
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
                },
            ),
            migrations.CreateModel(
                name="Run",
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
                    ("title", models.CharField(max_length=300)),
                    (
                        "trigger",
                        models.CharField(
                            choices=[
                                ("assignment", "Assignment"),
                                ("mention", "Mention"),
                                ("chat", "Chat"),
                                ("step", "Pipeline step"),
                                ("delegation", "Delegation"),
                            ],
                            max_length=12,
                        ),
                    ),
                    (
                        "message",
                        models.TextField(
                            blank=True, help_text="The comment, chat message or delegated task."
                        ),
                    ),
                    (
                        "options",
                        models.JSONField(default=dict, help_text="What the caller set for this run alone."),
                    ),
                    ("origin", models.JSONField()),
                    (
                        "first_cause_id",
                        models.UUIDField(
                            help_text="The run that began a chain of agents starting agents.", null=True
                        ),
                    ),
                    (
                        "hops",
                        models.PositiveIntegerField(
                            default=0, help_text="Hand-overs since a person last took part."
                        ),
                    ),
                    (
                        "status",
                        models.CharField(
                            choices=[
                                ("queued", "Queued"),
                                ("running", "Running"),
                                ("waiting", "Waiting"),
                                ("completed", "Completed"),
                                ("failed", "Failed"),
                                ("cancelled", "Cancelled"),
                                ("unconfirmed", "Unconfirmed"),
                            ],
                            default="queued",
                            max_length=12,
                        ),
                    ),
                    (
                        "needs_person",
                        models.BooleanField(
                            default=False, help_text="It waits for a person, and not only for other runs."
                        ),
                    ),
                    (
                        "is_held",
                        models.BooleanField(
                            default=False, help_text="Restored from a backup, it waits for an admin's word."
                        ),
                    ),
                    (
                        "is_forgotten",
                        models.BooleanField(default=False, help_text="Its prompt and its words were erased."),
                    ),
                    (
                        "waits_on",
                        models.UUIDField(
                            help_text="A spent budget, or a connection with no price.", null=True
                        ),
                    ),
                    ("job_id", models.UUIDField(help_text="The one job that may advance it.", null=True)),
                    (
                        "cancel_reason",
                        models.CharField(
                            blank=True, help_text="Set once it is asked to stop.", max_length=300
                        ),
                    ),
                    ("card_column_id", models.UUIDField(help_text="Where it last put its card.", null=True)),
                    (
                        "failed_calls",
                        models.PositiveIntegerField(
                            default=0, help_text="Model calls that failed since the last reply."
                        ),
                    ),
                    (
                        "checkpoints",
                        models.JSONField(
                            default=list,
                            help_text="A pipeline's steps: each one's seat, run, and whether done.",
                        ),
                    ),
                    ("input", models.TextField(blank=True)),
                    ("trace", models.JSONField(null=True)),
                    ("model", models.CharField(blank=True, max_length=200)),
                    ("limits", models.JSONField(default=dict)),
                    (
                        "result",
                        models.JSONField(
                            help_text="The primary action, its risk and the skill that names it.", null=True
                        ),
                    ),
                    ("warnings", models.JSONField(default=list)),
                    ("output", models.TextField(blank=True)),
                    (
                        "refusal",
                        models.TextField(
                            blank=True, help_text="Why its work did not take effect, though it completed."
                        ),
                    ),
                    ("error_code", models.CharField(blank=True, max_length=40)),
                    ("error_message", models.TextField(blank=True)),
                    ("steps", models.PositiveIntegerField(default=0)),
                    ("input_tokens", models.BigIntegerField(default=0)),
                    ("output_tokens", models.BigIntegerField(default=0)),
                    ("cached_tokens", models.BigIntegerField(default=0)),
                    ("cache_write_tokens", models.BigIntegerField(default=0)),
                    (
                        "cost",
                        models.DecimalField(
                            decimal_places=9,
                            default=0,
                            help_text="US dollars, of the calls that have a price.",
                            max_digits=18,
                        ),
                    ),
                    ("unpriced_calls", models.PositiveIntegerField(default=0)),
                    (
                        "uncounted_steps",
                        models.PositiveIntegerField(
                            default=0, help_text="Replies whose usage was not reported."
                        ),
                    ),
                    (
                        "estimated_tokens",
                        models.BigIntegerField(
                            default=0, help_text="Our estimate for those, which limits count."
                        ),
                    ),
                    ("latency_ms", models.BigIntegerField(default=0, help_text="Time spent in model calls.")),
                    ("started_at", models.DateTimeField(null=True)),
                    ("finished_at", models.DateTimeField(null=True)),
                    (
                        "comment",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="+",
                            to="teamup.comment",
                        ),
                    ),
                    (
                        "conversation",
                        models.ForeignKey(
                            db_index=False,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="runs",
                            to="assembler.conversation",
                        ),
                    ),
                    (
                        "doubt",
                        models.ForeignKey(
                            help_text="The action, its own or a child's, that left it unconfirmed.",
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="+",
                            to="governance.proposal",
                        ),
                    ),
                    (
                        "failed_connection",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="+",
                            to="assembler.modelconnection",
                        ),
                    ),
                    (
                        "fallback_connection",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="+",
                            to="assembler.modelconnection",
                        ),
                    ),
                    (
                        "model_connection",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="+",
                            to="assembler.modelconnection",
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
                        "parent",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="children",
                            to="assembler.run",
                        ),
                    ),
                    (
                        "retry_of",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="+",
                            to="assembler.run",
                        ),
                    ),
                    (
                        "seat",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="runs",
                            to="teamup.seat",
                        ),
                    ),
                    (
                        "summary_connection",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="+",
                            to="assembler.modelconnection",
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
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="runs",
                            to="teamup.workitem",
                        ),
                    ),
                ],
            ),
            migrations.CreateModel(
                name="Question",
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
                    ("question", models.TextField()),
                    (
                        "status",
                        models.CharField(
                            choices=[("open", "Open"), ("answered", "Answered"), ("withdrawn", "Withdrawn")],
                            default="open",
                            max_length=10,
                        ),
                    ),
                    ("answer", models.TextField(blank=True, max_length=20000)),
                    ("answered_by", models.CharField(blank=True, max_length=254)),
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
                            on_delete=django.db.models.deletion.CASCADE, related_name="+", to="teamup.team"
                        ),
                    ),
                    (
                        "run",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="questions",
                            to="assembler.run",
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                    "base_manager_name": "objects",
                },
            ),
            migrations.CreateModel(
                name="MemoryUse",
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
                    ("memory_id", models.UUIDField(db_index=True)),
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
                        "run",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE, related_name="+", to="assembler.run"
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                    "base_manager_name": "objects",
                },
            ),
            migrations.CreateModel(
                name="DoorResponse",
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
                    ("echo", models.JSONField()),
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
                        "run",
                        models.OneToOneField(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="response",
                            to="assembler.run",
                        ),
                    ),
                ],
                options={
                    "verbose_name": "OpenAI response",
                },
            ),
            migrations.CreateModel(
                name="SampleCompany",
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
                    ("stages_done", models.PositiveSmallIntegerField(default=0)),
                    ("ready_at", models.DateTimeField(null=True)),
                    ("saw_lesson_used", models.BooleanField(default=False)),
                    (
                        "opened_by",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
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
                ],
                options={
                    "verbose_name_plural": "sample companies",
                },
            ),
            migrations.CreateModel(
                name="Setup",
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
                    ("instructions", models.TextField()),
                    ("tools", teamup.ground.models.base.VerbatimJSONField()),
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
            migrations.AddField(
                model_name="run",
                name="setup",
                field=models.ForeignKey(
                    null=True,
                    on_delete=django.db.models.deletion.RESTRICT,
                    related_name="+",
                    to="assembler.setup",
                ),
            ),
            migrations.CreateModel(
                name="Trial",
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
                    ("task", models.TextField()),
                    ("is_example", models.BooleanField()),
                    ("is_done", models.BooleanField(default=False)),
                    ("action", models.CharField(blank=True, max_length=128)),
                    ("arguments", teamup.ground.models.base.VerbatimJSONField(null=True)),
                    (
                        "distance",
                        models.FloatField(
                            help_text="From what was approved. For what was turned down, from that.",
                            null=True,
                        ),
                    ),
                    ("tokens", models.PositiveIntegerField(default=0)),
                    (
                        "cost",
                        models.DecimalField(
                            decimal_places=9,
                            help_text="Empty if a call had no known price.",
                            max_digits=18,
                            null=True,
                        ),
                    ),
                    ("error", models.CharField(blank=True, max_length=400)),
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
                            related_name="+",
                            to="governance.proposal",
                        ),
                    ),
                    (
                        "rehearsal",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="trials",
                            to="assembler.rehearsal",
                        ),
                    ),
                ],
                options={
                    "ordering": ("id",),
                },
            ),
            migrations.CreateModel(
                name="Turn",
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
                    ("previous_id", models.UUIDField(help_text="The turn before it.", null=True)),
                    ("model", models.CharField(max_length=200)),
                    ("tool_choice", models.CharField(max_length=10)),
                    ("input_tokens", models.PositiveIntegerField(null=True)),
                    ("output_tokens", models.PositiveIntegerField(null=True)),
                    ("cached_tokens", models.PositiveIntegerField(null=True)),
                    ("cache_write_tokens", models.PositiveIntegerField(null=True)),
                    ("latency_ms", models.PositiveIntegerField()),
                    (
                        "provider_state",
                        teamup.ground.models.base.VerbatimJSONField(
                            default=dict, help_text="What its provider needs back, such as signed reasoning."
                        ),
                    ),
                    (
                        "conversation",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="turns",
                            to="assembler.conversation",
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
                        "setup",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="assembler.setup",
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                    "base_manager_name": "objects",
                },
            ),
            migrations.CreateModel(
                name="Item",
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
                    (
                        "kind",
                        models.CharField(
                            choices=[
                                ("message", "Message"),
                                ("call", "Call"),
                                ("result", "Result"),
                                ("summary", "Summary"),
                            ],
                            max_length=10,
                        ),
                    ),
                    ("data", teamup.ground.models.base.VerbatimJSONField()),
                    ("run_id", models.UUIDField(db_index=True, null=True)),
                    (
                        "conversation",
                        models.ForeignKey(
                            db_index=False,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="items",
                            to="assembler.conversation",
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
                        "turn",
                        models.ForeignKey(
                            help_text="Set on a model's items.",
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="+",
                            to="assembler.turn",
                        ),
                    ),
                ],
                options={
                    "verbose_name": "conversation item",
                },
            ),
            migrations.CreateModel(
                name="Charge",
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
                        "source",
                        models.CharField(help_text="A run, or whatever else made the call.", max_length=80),
                    ),
                    (
                        "payers",
                        models.TextField(
                            blank=True, help_text="The ids of its team and seat, and of its parents'."
                        ),
                    ),
                    ("team_id", models.UUIDField(null=True)),
                    ("team_name", models.CharField(blank=True, max_length=100)),
                    ("seat_id", models.UUIDField(null=True)),
                    ("seat_name", models.CharField(blank=True, max_length=100)),
                    ("connection_id", models.UUIDField()),
                    ("provider", models.CharField(max_length=30)),
                    ("model", models.CharField(max_length=200)),
                    ("input_tokens", models.PositiveIntegerField()),
                    ("output_tokens", models.PositiveIntegerField()),
                    (
                        "cost",
                        models.DecimalField(
                            decimal_places=9,
                            help_text="US dollars. Empty if no price is known.",
                            max_digits=18,
                            null=True,
                        ),
                    ),
                    ("cached_tokens", models.PositiveIntegerField(default=0)),
                    ("cache_write_tokens", models.PositiveIntegerField(default=0)),
                    (
                        "is_estimate",
                        models.BooleanField(
                            default=False, help_text="The provider did not count, so this is the worst case."
                        ),
                    ),
                    (
                        "organization",
                        models.ForeignKey(
                            editable=False,
                            on_delete=django.db.models.deletion.DO_NOTHING,
                            related_name="+",
                            to="teamup.organization",
                        ),
                    ),
                ],
                options={
                    "indexes": [models.Index(fields=["organization", "created_at"], name="charge_order")],
                },
            ),
            migrations.AddConstraint(
                model_name="conversation",
                constraint=models.UniqueConstraint(
                    fields=("work_item", "seat"), name="one_conversation_per_card_and_seat"
                ),
            ),
            migrations.AddConstraint(
                model_name="conversation",
                constraint=models.UniqueConstraint(
                    condition=models.Q(("key", ""), _negated=True),
                    fields=("seat", "key"),
                    name="conversation_key_once",
                ),
            ),
            migrations.AddConstraint(
                model_name="delegation",
                constraint=models.UniqueConstraint(fields=("agent", "seat"), name="delegation_once"),
            ),
            migrations.AddConstraint(
                model_name="embeddings",
                constraint=models.UniqueConstraint(fields=("organization",), name="one_embedding_model"),
            ),
            migrations.AddConstraint(
                model_name="openaidoor",
                constraint=models.UniqueConstraint(fields=("organization",), name="one_door"),
            ),
            migrations.AddConstraint(
                model_name="samplecompany",
                constraint=models.UniqueConstraint(fields=("organization",), name="sample_once"),
            ),
            migrations.AddIndex(
                model_name="run",
                index=models.Index(fields=["organization", "status", "id"], name="run_order"),
            ),
            migrations.AddIndex(
                model_name="run",
                index=models.Index(fields=["conversation", "status"], name="run_turn_to_write"),
            ),
            migrations.AddConstraint(
                model_name="run",
                constraint=models.UniqueConstraint(
                    condition=models.Q(("status__in", ("running", "waiting"))),
                    fields=("conversation",),
                    name="one_active_run",
                ),
            ),
            migrations.AddConstraint(
                model_name="item",
                constraint=models.UniqueConstraint(
                    fields=("conversation", "number"), name="item_number_once"
                ),
            ),
        ),
        SealTenants(
            "ModelConnection",
            "ProviderSession",
            "Agent",
            "Delegation",
            "PipelineStep",
            "Budget",
            "Reservation",
            "Charge",
            "Conversation",
            "Setup",
            "Turn",
            "Item",
            "Embeddings",
            "Example",
            "Rehearsal",
            "Trial",
            "Run",
            "MemoryUse",
            "Question",
            "OpenAIDoor",
            "DoorResponse",
            "SampleCompany",
        ),
        AppendOnly("Charge"),
    ]
