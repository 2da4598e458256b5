import re

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import teamup.ground.ids
import teamup.ground.models.base
from teamup.ground.db.operations import SealTenants


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0006_fill_codes_and_done_parts"),
        ("teamup", "0010_requester_proof_and_examined_actions"),
    ]

    operations = [
        migrations.AddField(
            model_name="connectoraction",
            name="formats",
            field=models.JSONField(blank=True, default=dict, help_text="By field: USD, USD cents or date."),
        ),
        migrations.AddField(
            model_name="connectoraction",
            name="sentence",
            field=models.CharField(
                blank=True, help_text="Its effect for reviewers, with fields in {braces}.", max_length=200
            ),
        ),
        migrations.AddField(
            model_name="inboxitem",
            name="headline",
            field=models.CharField(blank=True, help_text="A proposal's effect, in words.", max_length=300),
        ),
        migrations.AddField(
            model_name="inboxitem",
            name="quotes_lookups",
            field=models.BooleanField(default=False, help_text="Its headline is for reviewers alone."),
        ),
        migrations.AddField(
            model_name="inboxitem",
            name="turn",
            field=models.CharField(blank=True, help_text="Shared by the steps of one turn.", max_length=120),
        ),
        migrations.AddField(
            model_name="proposal",
            name="because",
            field=models.TextField(blank=True, help_text="The agent's stated reason.", max_length=2000),
        ),
        migrations.AddField(
            model_name="proposal",
            name="check_outcome",
            field=models.CharField(
                blank=True,
                choices=[
                    ("passed", "Passed"),
                    ("sent_back", "Sent back"),
                    ("flagged", "Flagged"),
                    ("failed", "Failed"),
                ],
                help_text="Of its arguments as they were proposed.",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="proposal",
            name="evidence",
            field=teamup.ground.models.base.VerbatimJSONField(default=dict),
        ),
        migrations.AddField(
            model_name="proposal",
            name="link",
            field=models.CharField(
                blank=True, help_text="To the work, where an outside agent does it.", max_length=2000
            ),
        ),
        migrations.AddField(
            model_name="proposal",
            name="on_behalf_of",
            field=models.CharField(
                blank=True, help_text="Whom an outside agent says it acts for.", max_length=254
            ),
        ),
        migrations.AddField(
            model_name="proposal",
            name="passages",
            field=models.JSONField(default=list, help_text="Of a send-back: each one's quote and note."),
        ),
        migrations.AddField(
            model_name="replay",
            name="without_lookup",
            field=models.PositiveIntegerField(
                default=0,
                help_text="Proposals that lack a lookup which the rule reads, and so are in no other figure.",
            ),
        ),
        migrations.AddField(
            model_name="reviewpolicy",
            name="notifies_with_lookups",
            field=models.BooleanField(
                default=False,
                help_text="Notifications may quote looked-up values, to whoever reads the channel.",
            ),
        ),
        migrations.AddField(
            model_name="rule",
            name="counting_job_id",
            field=models.UUIDField(
                editable=False, help_text="Set while past proposals are added to its totals.", null=True
            ),
        ),
        migrations.AddField(
            model_name="rule",
            name="explanation",
            field=models.CharField(
                blank=True, help_text="What a denied agent is told, so that it can do better.", max_length=500
            ),
        ),
        migrations.AddField(
            model_name="rule",
            name="totals",
            field=models.JSONField(
                blank=True, default=list, help_text="Running sums or counts, each with its limit."
            ),
        ),
        migrations.AlterField(
            model_name="proposal",
            name="approvals",
            field=models.JSONField(
                default=list,
                help_text="Of its present arguments: each one's member, user, name, and the upsets that they knew of.",
            ),
        ),
        migrations.AlterField(
            model_name="proposal",
            name="job_id",
            field=models.UUIDField(help_text="The one job that may look into it, or send it.", null=True),
        ),
        migrations.AlterField(
            model_name="proposal",
            name="status",
            field=models.CharField(
                choices=[
                    ("checking", "Checking"),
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
        migrations.CreateModel(
            name="Lookup",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=teamup.ground.ids.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("action", models.CharField(help_text="The change.", max_length=128)),
                (
                    "name",
                    models.CharField(
                        help_text="Rules read it as `lookups.NAME`.",
                        max_length=40,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[A-Za-z]\\w*\\Z",
                                "Use letters, digits and _, a letter first.",
                                flags=re.RegexFlag["ASCII"],
                            )
                        ],
                    ),
                ),
                ("using", models.CharField(help_text="A connector's read action.", max_length=128)),
                (
                    "arguments",
                    teamup.ground.models.base.VerbatimJSONField(
                        blank=True,
                        default=dict,
                        help_text="For each parameter, CEL over `arguments`, `card` and other `lookups`.",
                    ),
                ),
                ("sample", teamup.ground.models.base.VerbatimJSONField(editable=False, null=True)),
                ("sampled_at", models.DateTimeField(editable=False, null=True)),
                (
                    "sampled_on",
                    models.UUIDField(
                        editable=False, help_text="The proposal that it was tried on.", null=True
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
                "constraints": [
                    models.UniqueConstraint(
                        fields=("organization", "action", "name"), name="lookup_name_once"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="TotalEntry",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=teamup.ground.ids.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("key", models.CharField(help_text="Of what is summed, and for what.", max_length=64)),
                (
                    "bucket",
                    models.CharField(
                        blank=True, help_text="A hash of the value that it is kept for.", max_length=64
                    ),
                ),
                ("amount", models.DecimalField(decimal_places=6, max_digits=21)),
                ("counted_at", models.DateTimeField()),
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
                        help_text="Empty once that is erased.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="governance.proposal",
                    ),
                ),
                (
                    "rule",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="governance.rule",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "total entries",
                "indexes": [
                    models.Index(fields=["rule", "key", "bucket", "counted_at"], name="total_entry_order")
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("proposal", "rule", "key", "bucket"), name="counted_once")
                ],
            },
        ),
        SealTenants("Lookup", "TotalEntry"),
    ]
