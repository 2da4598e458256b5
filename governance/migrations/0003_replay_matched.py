from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("governance", "0002_decisions_in_order_and_in_bulk")]

    operations = [
        migrations.AddField(
            model_name="replay",
            name="matched",
            field=models.PositiveIntegerField(
                help_text="Proposals that met the rule's condition. Null for a change of autonomy.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="replay",
            name="reviews_added",
            field=models.PositiveIntegerField(default=0, help_text="Each further approval counts as one."),
        ),
    ]
