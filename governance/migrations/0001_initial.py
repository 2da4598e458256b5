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
                    models.PositiveIntegerField(
                        help_text="A source's proposals in one batch execute in order."
                    ),
                ),
                ("origin", models.JSONField()),
                ("action", models.CharField(max_length=128)),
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
                            ("executed", "Executed"),
                            ("failed", "Failed"),
                            ("denied", "Denied"),
                            ("rejected", "Rejected"),
                            ("skipped", "Skipped"),
                            ("withdrawn", "Withdrawn"),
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
                ("error", models.TextField(blank=True, help_text="Why it did not take effect.")),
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
            options={
                "indexes": [models.Index(fields=["organization", "status", "id"], name="inbox_order")],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("status", "open")),
                        fields=("kind", "subject_id"),
                        name="asked_once",
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(fields=["source", "batch"], name="proposal_batch"),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(fields=["organization", "status", "id"], name="proposal_order"),
        ),
        SealTenants("InboxItem", "Proposal", "Review"),
    ]
