import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import teamup.ground.ids
from teamup.ground.db.operations import SealTenants


class Migration(migrations.Migration):
    dependencies = [
        ("teamup", "0006_journal_access"),
    ]

    operations = [
        migrations.CreateModel(
            name="ErasedCard",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=teamup.ground.ids.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("card_id", models.UUIDField(db_index=True)),
                ("source", models.CharField(blank=True, max_length=200)),
                ("key_hash", models.CharField(blank=True, max_length=16)),
                ("title_hash", models.CharField(max_length=16)),
                ("imported_title_hash", models.CharField(blank=True, max_length=16)),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.AddField(
            model_name="arrival",
            name="account_hash",
            field=models.CharField(blank=True, help_text="Of the mailbox's user name.", max_length=64),
        ),
        migrations.AddField(
            model_name="arrival",
            name="is_erased",
            field=models.BooleanField(default=False, help_text="Its card was erased."),
        ),
        migrations.AddField(
            model_name="arrival",
            name="team",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="teamup.team"
            ),
        ),
        migrations.AddField(
            model_name="mailbox",
            name="already_taken",
            field=models.PositiveIntegerField(
                default=0,
                editable=False,
                help_text="Messages left out because another mailbox had taken them in.",
            ),
        ),
        migrations.AddField(
            model_name="tableimport",
            name="header",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="tableimport",
            name="is_attended",
            field=models.BooleanField(
                default=False, help_text="A person sees its preview, so a lesser doubt is asked about too."
            ),
        ),
        migrations.AddField(
            model_name="tableimport",
            name="other_sources",
            field=models.JSONField(blank=True, default=list, help_text="It updates their cards too."),
        ),
        migrations.AddField(
            model_name="tableimport",
            name="sheet",
            field=models.CharField(blank=True, max_length=255),
        ),
        migrations.AddField(
            model_name="tableimport",
            name="source",
            field=models.CharField(blank=True, help_text="Whose keys its rows have.", max_length=200),
        ),
        migrations.AddField(
            model_name="webhook",
            name="problem",
            field=models.CharField(
                blank=True,
                choices=[
                    ("wrong_signature", "Wrong Signature"),
                    ("unreadable_secret", "Unreadable Secret"),
                    ("refused_payload", "Refused Payload"),
                ],
                editable=False,
                help_text="With the last delivery.",
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="webhook",
            name="problem_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddIndex(
            model_name="arrival",
            index=models.Index(fields=["key_hash"], name="arrival_by_key"),
        ),
        migrations.AddField(
            model_name="erasedcard",
            name="organization",
            field=models.ForeignKey(
                editable=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="teamup.organization",
            ),
        ),
        migrations.AddField(
            model_name="erasedcard",
            name="team",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="teamup.team"
            ),
        ),
        SealTenants("ErasedCard"),
    ]
