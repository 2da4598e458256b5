import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import teamup.ground.ids
from teamup.ground.db.operations import SealTenants


class Migration(migrations.Migration):
    dependencies = [
        ("assembler", "0005_ledger_goes_in_batches"),
        ("teamup", "0010_requester_proof_and_examined_actions"),
    ]

    operations = [
        migrations.AlterField(
            model_name="run",
            name="refusal_code",
            field=models.CharField(
                blank=True,
                choices=[
                    ("rejected", "Rejected"),
                    ("sent_back", "Sent back"),
                    ("no_effect", "A change failed, or was not allowed"),
                    ("work_back", "A pipeline's step sent the work back"),
                    ("stopped", "A pipeline's step stopped it"),
                ],
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="Check",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=teamup.ground.ids.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("name", models.CharField(max_length=100)),
                (
                    "action",
                    models.CharField(
                        blank=True, help_text="Empty: each of the seat's changes.", max_length=128
                    ),
                ),
                (
                    "instructions",
                    models.TextField(help_text="What to check, such as a policy.", max_length=50000),
                ),
                (
                    "rounds",
                    models.PositiveIntegerField(
                        default=2,
                        help_text="How often it may send one piece of work back. After that, it flags.",
                        validators=[django.core.validators.MaxValueValidator(5)],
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
                    "seat",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="teamup.seat",
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        SealTenants("Check"),
    ]
