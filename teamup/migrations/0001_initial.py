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

    dependencies = []

    operations = [
        CreateTogether(
            migrations.CreateModel(
                name="User",
                fields=[
                    ("password", models.CharField(max_length=128, verbose_name="password")),
                    ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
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
                    ("email", models.EmailField(max_length=254, unique=True, verbose_name="e-mail")),
                    ("name", models.CharField(blank=True, max_length=100)),
                    (
                        "is_unproved",
                        models.BooleanField(
                            default=False,
                            help_text="Made from an invitation's link, which the inviter could have opened too.",
                        ),
                    ),
                    ("is_active", models.BooleanField(default=True)),
                    (
                        "is_operator",
                        models.BooleanField(
                            default=False, help_text="Runs the installation, across organizations."
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                },
            ),
            migrations.CreateModel(
                name="Document",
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
                    ("title", models.CharField(max_length=300)),
                ],
            ),
            migrations.CreateModel(
                name="Organization",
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
                        "slug",
                        models.CharField(
                            max_length=50,
                            unique=True,
                            validators=[
                                django.core.validators.RegexValidator(
                                    "^[a-z0-9]+(-[a-z0-9]+)*\\Z",
                                    "Use lower-case letters, digits and hyphens.",
                                )
                            ],
                        ),
                    ),
                    ("time_zone", models.CharField(default="UTC", max_length=64)),
                    ("requires_two_factor", models.BooleanField(default=False)),
                    (
                        "transcript_days",
                        models.PositiveIntegerField(
                            blank=True,
                            help_text="How long prompts and transcripts are kept. Empty: for good.",
                            null=True,
                            validators=[
                                django.core.validators.MinValueValidator(1),
                                django.core.validators.MaxValueValidator(36500),
                            ],
                        ),
                    ),
                    (
                        "suspension",
                        models.CharField(
                            blank=True,
                            choices=[
                                ("operator", "By an operator"),
                                ("restore", "Until its restore has finished"),
                            ],
                            max_length=10,
                        ),
                    ),
                    (
                        "max_model_calls",
                        models.PositiveIntegerField(
                            blank=True,
                            help_text="At once, over all workers. Empty: its fair share.",
                            null=True,
                            validators=[django.core.validators.MinValueValidator(1)],
                        ),
                    ),
                    (
                        "requests_per_minute",
                        models.PositiveIntegerField(
                            blank=True,
                            help_text="For each caller. Empty: the installation's.",
                            null=True,
                            validators=[django.core.validators.MinValueValidator(1)],
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                },
            ),
            migrations.CreateModel(
                name="Worker",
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
                    ("name", models.CharField(max_length=200, unique=True)),
                    ("seen_at", models.DateTimeField()),
                ],
                options={
                    "abstract": False,
                },
            ),
            migrations.CreateModel(
                name="DocumentVersion",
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
                    ("author_name", models.CharField(max_length=254)),
                    ("by_agent", models.BooleanField(default=False)),
                    ("number", models.PositiveIntegerField()),
                    ("body", models.TextField(max_length=400000)),
                    (
                        "document",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="versions",
                            to="teamup.document",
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
            ),
            migrations.AddField(
                model_name="document",
                name="latest",
                field=models.ForeignKey(
                    null=True,
                    on_delete=django.db.models.deletion.SET_NULL,
                    related_name="+",
                    to="teamup.documentversion",
                ),
            ),
            migrations.CreateModel(
                name="Membership",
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
                        "role",
                        models.CharField(
                            choices=[
                                ("viewer", "Viewer"),
                                ("member", "Member"),
                                ("reviewer", "Reviewer"),
                                ("admin", "Admin"),
                                ("owner", "Owner"),
                            ],
                            max_length=10,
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
                name="Memory",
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
                        "kind",
                        models.CharField(
                            choices=[("decision", "Decision"), ("fact", "Fact"), ("lesson", "Lesson")],
                            default="fact",
                            max_length=10,
                        ),
                    ),
                    ("text", models.TextField(max_length=4000)),
                    (
                        "example",
                        models.TextField(
                            blank=True, help_text="The correction behind a lesson. It goes into prompts."
                        ),
                    ),
                    (
                        "context",
                        models.TextField(
                            blank=True, help_text="The work that a lesson came from. It is only searched."
                        ),
                    ),
                    ("author_name", models.CharField(max_length=254)),
                    ("is_retired", models.BooleanField(default=False)),
                    ("is_pinned", models.BooleanField(default=False, help_text="It is in every prompt.")),
                    (
                        "is_shared",
                        models.BooleanField(
                            default=False, help_text="Every team of the organization recalls it."
                        ),
                    ),
                    ("revision", models.BigIntegerField(default=0, editable=False)),
                    (
                        "strength",
                        models.PositiveIntegerField(
                            default=1, help_text="How many times its correction was made."
                        ),
                    ),
                    (
                        "first_note",
                        models.TextField(
                            blank=True, help_text="So that a repeat is known after it was reworded."
                        ),
                    ),
                    (
                        "edit_hash",
                        models.CharField(
                            blank=True,
                            help_text="Of the words that its edit removed and added.",
                            max_length=64,
                        ),
                    ),
                    (
                        "rival",
                        models.ForeignKey(
                            blank=True,
                            help_text="It is not used until a person has chosen between them.",
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="+",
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
                        "has_outside_text",
                        models.BooleanField(
                            default=False,
                            help_text="It quotes an agent that had read such text, and no person has reworded it.",
                        ),
                    ),
                ],
                options={
                    "verbose_name_plural": "memories",
                },
            ),
            migrations.CreateModel(
                name="MemoryVector",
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
                        "space",
                        models.CharField(
                            help_text="Names the model that made it. Only its own vectors compare.",
                            max_length=64,
                        ),
                    ),
                    (
                        "numbers",
                        models.BinaryField(help_text="32-bit floats, little-endian, scaled to length 1."),
                    ),
                    (
                        "memory",
                        models.OneToOneField(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="vector",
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
                ],
                options={
                    "abstract": False,
                    "base_manager_name": "objects",
                },
            ),
            migrations.CreateModel(
                name="JournalEntry",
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
                    ("chain", models.CharField(max_length=80)),
                    ("position", models.PositiveIntegerField()),
                    ("code", models.CharField(max_length=60)),
                    ("actor", models.CharField(max_length=80)),
                    ("subject", models.CharField(max_length=80)),
                    ("action", models.CharField(blank=True, max_length=128)),
                    ("team", models.CharField(blank=True, max_length=36)),
                    ("content", models.TextField(blank=True)),
                    ("salt", models.CharField(blank=True, max_length=32)),
                    ("content_hash", models.CharField(max_length=64)),
                    ("previous", models.CharField(blank=True, max_length=64)),
                    ("hash", models.CharField(max_length=64)),
                    ("key_id", models.CharField(max_length=16)),
                    ("signature", models.CharField(max_length=88)),
                    (
                        "organization",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.DO_NOTHING,
                            related_name="+",
                            to="teamup.organization",
                        ),
                    ),
                ],
                options={
                    "verbose_name_plural": "journal entries",
                },
            ),
            migrations.CreateModel(
                name="JournalChain",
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
                    ("name", models.CharField(max_length=80, unique=True)),
                    ("length", models.PositiveIntegerField(default=0)),
                    ("head", models.CharField(blank=True, max_length=64)),
                    (
                        "is_ended",
                        models.BooleanField(
                            default=False, help_text="Later news of it goes into the organization's chain."
                        ),
                    ),
                    ("checkpointed_length", models.PositiveIntegerField(default=0)),
                    (
                        "organization",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="teamup.organization",
                        ),
                    ),
                ],
            ),
            migrations.CreateModel(
                name="Job",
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
                    ("kind", models.CharField(max_length=60)),
                    ("payload", models.JSONField(default=dict)),
                    (
                        "status",
                        models.CharField(
                            choices=[
                                ("queued", "Queued"),
                                ("running", "Running"),
                                ("set_aside", "Set Aside"),
                            ],
                            default="queued",
                            max_length=12,
                        ),
                    ),
                    (
                        "due_at",
                        models.DateTimeField(
                            default=django.utils.timezone.now,
                            help_text="When it may be claimed; while it runs, when its lease ends.",
                        ),
                    ),
                    ("fence", models.PositiveIntegerField(default=0, help_text="Rises with every claim.")),
                    ("attempts", models.PositiveIntegerField(default=0)),
                    ("last_error", models.CharField(blank=True, max_length=200)),
                    (
                        "organization",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="teamup.organization",
                        ),
                    ),
                ],
                options={
                    "base_manager_name": "objects",
                },
            ),
            migrations.CreateModel(
                name="Invitation",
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
                    ("email", models.EmailField(max_length=254, verbose_name="e-mail")),
                    (
                        "role",
                        models.CharField(
                            choices=[
                                ("viewer", "Viewer"),
                                ("member", "Member"),
                                ("reviewer", "Reviewer"),
                                ("admin", "Admin"),
                                ("owner", "Owner"),
                            ],
                            max_length=10,
                        ),
                    ),
                    ("token_hash", models.CharField(max_length=64, unique=True)),
                    ("encrypted_token", models.TextField()),
                    ("expires_at", models.DateTimeField()),
                    (
                        "invited_by",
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
            ),
            migrations.CreateModel(
                name="IdempotentRequest",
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
                    ("caller", models.CharField(max_length=80)),
                    ("key", models.CharField(max_length=255)),
                    ("request_hash", models.CharField(max_length=64)),
                    ("encrypted_reply", models.TextField(blank=True)),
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
                name="EgressAllowance",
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
                    ("host", models.CharField(max_length=255)),
                    ("port", models.PositiveIntegerField()),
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
            migrations.AddField(
                model_name="document",
                name="organization",
                field=models.ForeignKey(
                    editable=False,
                    on_delete=django.db.models.deletion.CASCADE,
                    related_name="+",
                    to="teamup.organization",
                ),
            ),
            migrations.CreateModel(
                name="Checkpoint",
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
                    ("line", models.TextField()),
                    (
                        "organization",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.DO_NOTHING,
                            related_name="+",
                            to="teamup.organization",
                        ),
                    ),
                ],
            ),
            migrations.CreateModel(
                name="ApiToken",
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
                    ("token_hash", models.CharField(max_length=64, unique=True)),
                    ("is_read_only", models.BooleanField(default=False)),
                    ("expires_at", models.DateTimeField(blank=True, null=True)),
                    ("last_used_at", models.DateTimeField(blank=True, null=True)),
                    (
                        "member",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="tokens",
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
                    "verbose_name": "API token",
                },
            ),
            migrations.CreateModel(
                name="Seat",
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
                        "slug",
                        models.CharField(
                            max_length=50,
                            validators=[
                                django.core.validators.RegexValidator(
                                    "^[a-z0-9]+(-[a-z0-9]+)*\\Z",
                                    "Use lower-case letters, digits and hyphens.",
                                )
                            ],
                        ),
                    ),
                    (
                        "autonomy",
                        models.CharField(
                            choices=[
                                ("supervised", "Supervised"),
                                ("gated", "Gated"),
                                ("autonomous", "Autonomous"),
                            ],
                            default="supervised",
                            max_length=12,
                        ),
                    ),
                    (
                        "actions",
                        models.JSONField(
                            blank=True, default=list, help_text="The names of the actions it may propose."
                        ),
                    ),
                    (
                        "review_limit",
                        models.PositiveIntegerField(
                            blank=True,
                            help_text="It starts no new card while this many of its proposals await review.",
                            null=True,
                            validators=[
                                django.core.validators.MinValueValidator(1),
                                django.core.validators.MaxValueValidator(1000),
                            ],
                        ),
                    ),
                    (
                        "filler",
                        models.CharField(
                            blank=True,
                            choices=[
                                ("", "Nobody"),
                                ("agent", "Agent"),
                                ("pipeline", "Pipeline"),
                                ("outside_agent", "Outside agent"),
                            ],
                            max_length=15,
                        ),
                    ),
                    (
                        "member",
                        models.ForeignKey(
                            blank=True,
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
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
            ),
            migrations.CreateModel(
                name="SeatToken",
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
                    ("last_used_at", models.DateTimeField(blank=True, null=True)),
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
                            related_name="token",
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
                name="TableImport",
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
                    ("name", models.CharField(max_length=255)),
                    ("content", models.BinaryField(help_text="Emptied once it is imported.")),
                    (
                        "choices",
                        models.JSONField(
                            blank=True, default=dict, help_text="What a person set over our guesses."
                        ),
                    ),
                    (
                        "status",
                        models.CharField(
                            choices=[
                                ("preview", "Preview"),
                                ("running", "Running"),
                                ("done", "Done"),
                                ("failed", "Failed"),
                            ],
                            default="preview",
                            max_length=10,
                        ),
                    ),
                    ("total", models.PositiveIntegerField(default=0)),
                    ("done", models.PositiveIntegerField(default=0)),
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
                        "started_by",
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
                name="ImportedRow",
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
                    ("line", models.PositiveIntegerField()),
                    ("title", models.CharField(max_length=300)),
                    (
                        "outcome",
                        models.CharField(
                            choices=[
                                ("created", "Created"),
                                ("updated", "Updated"),
                                ("unchanged", "Unchanged"),
                                ("conflict", "Conflict"),
                                ("skipped", "Skipped"),
                            ],
                            max_length=10,
                        ),
                    ),
                    ("note", models.TextField(blank=True)),
                    ("card_id", models.UUIDField(null=True)),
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
                        "table_import",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="rows",
                            to="teamup.tableimport",
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                    "base_manager_name": "objects",
                },
            ),
            migrations.CreateModel(
                name="Team",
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
                        "key",
                        models.CharField(
                            help_text="Starts each card's key, as in PRO-12.",
                            max_length=8,
                            validators=[
                                django.core.validators.RegexValidator(
                                    "^[A-Z][A-Z0-9]*\\Z", "Use capital letters and digits, a letter first."
                                )
                            ],
                        ),
                    ),
                    ("description", models.CharField(blank=True, max_length=500)),
                    ("is_private", models.BooleanField(default=False)),
                    ("last_card_number", models.PositiveIntegerField(default=0, editable=False)),
                    ("memory_revision", models.BigIntegerField(default=0, editable=False)),
                    (
                        "memory_loss_revision",
                        models.BigIntegerField(
                            default=0, editable=False, help_text="When a memory last left it."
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
            ),
            migrations.AddField(
                model_name="tableimport",
                name="team",
                field=models.ForeignKey(
                    on_delete=django.db.models.deletion.CASCADE, related_name="+", to="teamup.team"
                ),
            ),
            migrations.AddField(
                model_name="seat",
                name="team",
                field=models.ForeignKey(
                    on_delete=django.db.models.deletion.RESTRICT, related_name="seats", to="teamup.team"
                ),
            ),
            migrations.CreateModel(
                name="Schedule",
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
                    ("is_enabled", models.BooleanField(default=True)),
                    (
                        "job_id",
                        models.UUIDField(
                            editable=False, help_text="The one job that may act for it.", null=True
                        ),
                    ),
                    ("description", models.TextField(blank=True, max_length=100000)),
                    (
                        "cron",
                        models.CharField(
                            help_text="Five fields, in the organization's time zone.", max_length=100
                        ),
                    ),
                    ("next_at", models.DateTimeField(editable=False, null=True)),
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
                            help_text="It gets the cards.",
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="+",
                            to="teamup.seat",
                        ),
                    ),
                    (
                        "team",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE, related_name="+", to="teamup.team"
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                },
            ),
            migrations.AddField(
                model_name="memory",
                name="team",
                field=models.ForeignKey(
                    on_delete=django.db.models.deletion.CASCADE, related_name="memories", to="teamup.team"
                ),
            ),
            migrations.CreateModel(
                name="Mailbox",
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
                    ("is_enabled", models.BooleanField(default=True)),
                    (
                        "job_id",
                        models.UUIDField(
                            editable=False, help_text="The one job that may act for it.", null=True
                        ),
                    ),
                    (
                        "url",
                        models.CharField(
                            help_text="imaps://host, or imap://host for STARTTLS.", max_length=500
                        ),
                    ),
                    ("username", models.CharField(max_length=254)),
                    ("encrypted_password", models.TextField(editable=False)),
                    ("folder", models.CharField(default="INBOX", max_length=200)),
                    ("uid_validity", models.BigIntegerField(editable=False, null=True)),
                    ("last_uid", models.BigIntegerField(default=0, editable=False)),
                    (
                        "unread_only_up_to",
                        models.BigIntegerField(
                            default=0, editable=False, help_text="What was there before it was connected."
                        ),
                    ),
                    ("checked_at", models.DateTimeField(editable=False, null=True)),
                    ("failures", models.PositiveIntegerField(default=0, editable=False)),
                    ("error", models.CharField(blank=True, editable=False, max_length=300)),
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
                            help_text="It gets the cards.",
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="+",
                            to="teamup.seat",
                        ),
                    ),
                    (
                        "team",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE, related_name="+", to="teamup.team"
                        ),
                    ),
                ],
                options={
                    "verbose_name_plural": "mailboxes",
                },
            ),
            migrations.CreateModel(
                name="Column",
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
                    ("key", models.SlugField(db_index=False)),
                    ("name", models.CharField(max_length=50)),
                    (
                        "stage",
                        models.CharField(
                            choices=[
                                ("todo", "Not started"),
                                ("doing", "Being worked on"),
                                ("review", "Waiting for a person"),
                                ("done", "Finished"),
                            ],
                            default="todo",
                            max_length=10,
                        ),
                    ),
                    ("position", models.PositiveIntegerField(default=0)),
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
                            help_text="It takes whatever enters.",
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="+",
                            to="teamup.seat",
                        ),
                    ),
                    (
                        "team",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="columns",
                            to="teamup.team",
                        ),
                    ),
                ],
                options={
                    "ordering": ("position", "id"),
                },
            ),
            migrations.CreateModel(
                name="TeamMember",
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
                    ("is_reviewer", models.BooleanField(default=False)),
                    (
                        "member",
                        models.ForeignKey(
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
                    (
                        "team",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="people",
                            to="teamup.team",
                        ),
                    ),
                ],
            ),
            migrations.CreateModel(
                name="Webhook",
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
                    ("is_enabled", models.BooleanField(default=True)),
                    (
                        "job_id",
                        models.UUIDField(
                            editable=False, help_text="The one job that may act for it.", null=True
                        ),
                    ),
                    (
                        "signing",
                        models.CharField(
                            choices=[("standard", "Standard Webhooks"), ("github", "GitHub")],
                            default="standard",
                            max_length=10,
                        ),
                    ),
                    ("encrypted_secret", models.TextField(editable=False)),
                    ("title_template", models.CharField(max_length=500)),
                    ("description_template", models.TextField(blank=True, max_length=2000)),
                    (
                        "key_template",
                        models.CharField(
                            blank=True,
                            help_text="Deliveries with the same key make one card.",
                            max_length=200,
                        ),
                    ),
                    ("labels_template", models.CharField(blank=True, max_length=200)),
                    ("requester_template", models.CharField(blank=True, max_length=200)),
                    ("last_news", models.CharField(blank=True, editable=False, max_length=300)),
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
                            help_text="It gets the cards.",
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="+",
                            to="teamup.seat",
                        ),
                    ),
                    (
                        "team",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE, related_name="+", to="teamup.team"
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                },
            ),
            migrations.CreateModel(
                name="WorkItem",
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
                    ("number", models.PositiveIntegerField(editable=False)),
                    ("title", models.CharField(max_length=300)),
                    ("description", models.TextField(blank=True, max_length=100000)),
                    (
                        "position",
                        models.FloatField(default=0, help_text="Lower is nearer the top of its column."),
                    ),
                    ("author_name", models.CharField(max_length=254)),
                    ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("labels", teamup.ground.models.base.VerbatimJSONField(blank=True, default=list)),
                    (
                        "priority",
                        models.CharField(
                            blank=True,
                            choices=[
                                ("urgent", "Urgent"),
                                ("high", "High"),
                                ("medium", "Medium"),
                                ("low", "Low"),
                            ],
                            max_length=6,
                        ),
                    ),
                    ("due_on", models.DateField(blank=True, null=True)),
                    (
                        "external_key",
                        models.CharField(blank=True, help_text="Its key where it came from.", max_length=200),
                    ),
                    (
                        "imported",
                        models.JSONField(
                            blank=True,
                            default=dict,
                            help_text="A hash of each field as the last import had it.",
                        ),
                    ),
                    ("mail_subject", models.CharField(blank=True, max_length=300)),
                    (
                        "mail_thread",
                        models.TextField(
                            blank=True, help_text="The ids of its requester's first and latest messages."
                        ),
                    ),
                    (
                        "requester",
                        models.CharField(
                            blank=True,
                            help_text="The address of the person outside whom it is for.",
                            max_length=254,
                        ),
                    ),
                    (
                        "has_outside_text",
                        models.BooleanField(
                            default=False,
                            help_text="It came from outside, or an agent that had read such text wrote on it.",
                        ),
                    ),
                    (
                        "column",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.RESTRICT,
                            related_name="work_items",
                            to="teamup.column",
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
                            blank=True,
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="children",
                            to="teamup.workitem",
                        ),
                    ),
                    (
                        "seat",
                        models.ForeignKey(
                            blank=True,
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="work_items",
                            to="teamup.seat",
                        ),
                    ),
                    (
                        "team",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.RESTRICT,
                            related_name="work_items",
                            to="teamup.team",
                        ),
                    ),
                ],
            ),
            migrations.AddField(
                model_name="document",
                name="work_item",
                field=models.ForeignKey(
                    on_delete=django.db.models.deletion.CASCADE,
                    related_name="documents",
                    to="teamup.workitem",
                ),
            ),
            migrations.CreateModel(
                name="Comment",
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
                    ("author_name", models.CharField(max_length=254)),
                    ("by_agent", models.BooleanField(default=False)),
                    ("body", models.TextField(max_length=100000)),
                    (
                        "is_from_outside",
                        models.BooleanField(default=False, help_text="A follow-up that came by mail."),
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
                        "work_item",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="comments",
                            to="teamup.workitem",
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                },
            ),
            migrations.CreateModel(
                name="Attachment",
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
                    ("author_name", models.CharField(max_length=254)),
                    ("by_agent", models.BooleanField(default=False)),
                    ("name", models.CharField(max_length=255)),
                    ("text", models.TextField(max_length=1000000)),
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
                        "work_item",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="attachments",
                            to="teamup.workitem",
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                },
            ),
            migrations.CreateModel(
                name="Arrival",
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
                    ("source_id", models.UUIDField()),
                    ("key_hash", models.CharField(max_length=64)),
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
            migrations.AddConstraint(
                model_name="membership",
                constraint=models.UniqueConstraint(fields=("organization", "user"), name="member_once"),
            ),
            migrations.AddIndex(
                model_name="journalentry",
                index=models.Index(fields=["organization", "id"], name="journal_by_time"),
            ),
            migrations.AddIndex(
                model_name="journalentry",
                index=models.Index(fields=["organization", "actor", "id"], name="journal_by_actor"),
            ),
            migrations.AddIndex(
                model_name="journalentry",
                index=models.Index(fields=["organization", "team", "id"], name="journal_by_team"),
            ),
            migrations.AddIndex(
                model_name="journalentry",
                index=models.Index(fields=["organization", "code", "id"], name="journal_by_code"),
            ),
            migrations.AddIndex(
                model_name="journalentry",
                index=models.Index(fields=["organization", "action", "id"], name="journal_by_action"),
            ),
            migrations.AddIndex(
                model_name="journalentry",
                index=models.Index(fields=["organization", "subject", "id"], name="journal_by_subject"),
            ),
            migrations.AddConstraint(
                model_name="journalentry",
                constraint=models.UniqueConstraint(fields=("chain", "position"), name="journal_position"),
            ),
            migrations.AddIndex(
                model_name="journalchain",
                index=models.Index(
                    condition=models.Q(("length__gt", models.F("checkpointed_length"))),
                    fields=["organization"],
                    name="chain_moved",
                ),
            ),
            migrations.AddIndex(
                model_name="job",
                index=models.Index(
                    condition=models.Q(("status", "set_aside"), _negated=True),
                    fields=["due_at"],
                    name="job_due",
                ),
            ),
            migrations.AddConstraint(
                model_name="invitation",
                constraint=models.UniqueConstraint(fields=("organization", "email"), name="invited_once"),
            ),
            migrations.AddConstraint(
                model_name="idempotentrequest",
                constraint=models.UniqueConstraint(
                    fields=("organization", "caller", "key"), name="idempotency_key_once"
                ),
            ),
            migrations.AddConstraint(
                model_name="egressallowance",
                constraint=models.UniqueConstraint(
                    fields=("organization", "host", "port"), name="egress_once"
                ),
            ),
            migrations.AddConstraint(
                model_name="documentversion",
                constraint=models.UniqueConstraint(
                    fields=("document", "number"), name="document_version_once"
                ),
            ),
            migrations.AddConstraint(
                model_name="checkpoint",
                constraint=models.UniqueConstraint(fields=("organization", "number"), name="checkpoint_once"),
            ),
            migrations.AddConstraint(
                model_name="team",
                constraint=models.UniqueConstraint(fields=("organization", "key"), name="team_key_once"),
            ),
            migrations.AddConstraint(
                model_name="seat",
                constraint=models.UniqueConstraint(fields=("organization", "slug"), name="seat_slug_once"),
            ),
            migrations.AddConstraint(
                model_name="seat",
                constraint=models.CheckConstraint(
                    condition=models.Q(("member", None), ("filler", ""), _connector="OR"),
                    name="seat_filled_once",
                ),
            ),
            migrations.AddIndex(
                model_name="memory",
                index=models.Index(fields=["organization", "revision"], name="memory_changes"),
            ),
            migrations.AddIndex(
                model_name="memory",
                index=models.Index(
                    condition=models.Q(("is_shared", True)), fields=["organization"], name="memory_shared"
                ),
            ),
            migrations.AddIndex(
                model_name="memory",
                index=models.Index(
                    condition=models.Q(("is_pinned", True)), fields=["organization"], name="memory_pinned"
                ),
            ),
            migrations.AddConstraint(
                model_name="column",
                constraint=models.UniqueConstraint(fields=("team", "key"), name="column_key_once"),
            ),
            migrations.AddConstraint(
                model_name="teammember",
                constraint=models.UniqueConstraint(fields=("team", "member"), name="on_team_once"),
            ),
            migrations.AddIndex(
                model_name="workitem",
                index=models.Index(fields=["column", "position"], name="card_order"),
            ),
            migrations.AddConstraint(
                model_name="workitem",
                constraint=models.UniqueConstraint(fields=("team", "number"), name="card_number_once"),
            ),
            migrations.AddConstraint(
                model_name="workitem",
                constraint=models.UniqueConstraint(
                    condition=models.Q(("external_key", ""), _negated=True),
                    fields=("team", "external_key"),
                    name="external_key_once",
                ),
            ),
            migrations.AddConstraint(
                model_name="document",
                constraint=models.UniqueConstraint(fields=("work_item", "title"), name="document_title_once"),
            ),
            migrations.AddConstraint(
                model_name="arrival",
                constraint=models.UniqueConstraint(fields=("source_id", "key_hash"), name="arrives_once"),
            ),
        ),
        SealTenants(
            "JournalChain",
            "Checkpoint",
            "JournalEntry",
            "EgressAllowance",
            "IdempotentRequest",
            "Invitation",
            "Team",
            "TeamMember",
            "Seat",
            "Column",
            "WorkItem",
            "Comment",
            "Attachment",
            "Document",
            "DocumentVersion",
            "TableImport",
            "ImportedRow",
            "Schedule",
            "Webhook",
            "Mailbox",
            "Arrival",
            "Memory",
            "MemoryVector",
        ),
        AppendOnly("Checkpoint"),
    ]
