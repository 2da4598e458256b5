import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("teamup", "0011_mailed_requesters_are_unproved"),
    ]

    operations = [
        migrations.AddField(
            model_name="memory",
            name="came_back",
            field=models.PositiveIntegerField(
                default=0,
                help_text="How often later work needed the same correction, since its wording or scope changed.",
            ),
        ),
        migrations.AddField(
            model_name="memory",
            name="card_id",
            field=models.UUIDField(
                editable=False, help_text="Of a kept answer, which is erased with it.", null=True
            ),
        ),
        migrations.AddField(
            model_name="memory",
            name="is_for_any_seat",
            field=models.BooleanField(
                default=True,
                help_text="On similar cards. Otherwise only its seat and related ones recall it.",
            ),
        ),
        migrations.AddField(
            model_name="memory",
            name="scope",
            field=models.CharField(
                choices=[
                    ("similar", "Similar cards"),
                    ("seat", "Always, for this seat"),
                    ("team", "Always, for the team"),
                ],
                default="similar",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="memory",
            name="seat",
            field=models.ForeignKey(
                blank=True,
                help_text="Whose work it came from.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="teamup.seat",
            ),
        ),
        migrations.AddField(
            model_name="memory",
            name="skill",
            field=models.CharField(
                blank=True, help_text="That work's. Seats with the same are related.", max_length=64
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("scope", "similar"), _negated=True),
                fields=["team"],
                name="memory_standing",
            ),
        ),
    ]
