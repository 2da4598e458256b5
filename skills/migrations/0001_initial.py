import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import teamup.ground.ids
import teamup.ground.models.base
from teamup.ground.db.operations import CreateTogether, SealTenants


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("teamup", "0001_initial"),
    ]

    operations = [
        CreateTogether(
            migrations.CreateModel(
                name="Skill",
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
                name="SkillImport",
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
                    ("name", models.CharField(max_length=500)),
                    ("content", models.BinaryField()),
                    ("under", models.CharField(blank=True, max_length=500)),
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
                name="SkillVersion",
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
                    ("source", models.TextField()),
                    ("description", models.TextField()),
                    ("body", models.TextField(blank=True)),
                    ("action", models.CharField(max_length=128, verbose_name="primary action")),
                    ("warnings", models.JSONField(blank=True, default=list)),
                    ("author_name", models.CharField(max_length=254)),
                    ("is_draft", models.BooleanField(default=False)),
                    (
                        "file_hashes",
                        teamup.ground.models.base.VerbatimJSONField(
                            blank=True,
                            default=dict,
                            help_text="Each file's path, and the hash of its content.",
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
                name="draft",
                field=models.ForeignKey(
                    help_text="A newer one, not published yet.",
                    null=True,
                    on_delete=django.db.models.deletion.SET_NULL,
                    related_name="+",
                    to="skills.skillversion",
                ),
            ),
            migrations.AddField(
                model_name="skill",
                name="latest",
                field=models.ForeignKey(
                    help_text="Of the published ones.",
                    null=True,
                    on_delete=django.db.models.deletion.SET_NULL,
                    related_name="+",
                    to="skills.skillversion",
                ),
            ),
            migrations.CreateModel(
                name="Blob",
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
                    ("hash", models.CharField(max_length=64)),
                    ("content", models.BinaryField()),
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
                            on_delete=django.db.models.deletion.CASCADE, related_name="+", to="skills.skill"
                        ),
                    ),
                ],
                options={
                    "constraints": [models.UniqueConstraint(fields=("skill", "hash"), name="blob_once")],
                },
            ),
            migrations.AddConstraint(
                model_name="skillversion",
                constraint=models.UniqueConstraint(fields=("skill", "number"), name="skill_version_once"),
            ),
            migrations.AddConstraint(
                model_name="skill",
                constraint=models.UniqueConstraint(fields=("organization", "key"), name="skill_key_once"),
            ),
        ),
        SealTenants("Skill", "SkillVersion", "Blob", "SkillImport"),
    ]
