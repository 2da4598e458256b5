import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import teamup.ground.ids
from teamup.ground.db.operations import SealTenants


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("teamup", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Skill",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=teamup.ground.ids.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("key", models.CharField(max_length=64)),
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
            name="SkillVersion",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=teamup.ground.ids.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("number", models.PositiveIntegerField()),
                ("source", models.TextField()),
                ("description", models.TextField()),
                ("body", models.TextField(blank=True)),
                ("action", models.CharField(max_length=128, verbose_name="primary action")),
                ("warnings", models.JSONField(blank=True, default=list)),
                ("author_name", models.CharField(max_length=254)),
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
                    "skill",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="skills.skill",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="skill",
            name="latest",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="skills.skillversion",
            ),
        ),
        migrations.AddConstraint(
            model_name="skillversion",
            constraint=models.UniqueConstraint(fields=("skill", "number"), name="skill_version_once"),
        ),
        migrations.AddConstraint(
            model_name="skill",
            constraint=models.UniqueConstraint(fields=("organization", "key"), name="skill_key_once"),
        ),
        SealTenants("Skill", "SkillVersion"),
    ]
