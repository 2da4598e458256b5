from django.db import migrations

from teamup.ground.db.operations import DeletableWithClosedOrganization


class Migration(migrations.Migration):
    dependencies = [
        ("assembler", "0004_fill_codes_and_parent_payers"),
        ("teamup", "0009_deleting_in_batches"),
    ]
    operations = [DeletableWithClosedOrganization("Charge")]
