from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("teamup", "0009_deleting_in_batches"),
    ]

    operations = [
        migrations.AddField(
            model_name="mailbox",
            name="auth_server",
            field=models.CharField(
                blank=True,
                help_text="How its own server names itself in Authentication-Results.",
                max_length=253,
            ),
        ),
        migrations.AddField(
            model_name="mailbox",
            name="trusts_senders",
            field=models.BooleanField(
                default=False,
                help_text="Rules believe a requester's address even if nothing authenticated it.",
            ),
        ),
        migrations.AddField(
            model_name="seat",
            name="examined_actions",
            field=models.JSONField(
                blank=True,
                default=list,
                editable=False,
                help_text="Those with a lookup or a check, so that no other costs a query. An empty name is any change.",
            ),
        ),
        migrations.AddField(
            model_name="workitem",
            name="requester_proof",
            field=models.CharField(
                blank=True,
                choices=[
                    ("", "Given with the card"),
                    ("authenticated", "Authenticated by the mailbox's server"),
                    ("trusted", "Not authenticated, but this mailbox's senders are trusted"),
                    ("unproved", "Not authenticated, so rules see no requester"),
                ],
                max_length=13,
            ),
        ),
    ]
