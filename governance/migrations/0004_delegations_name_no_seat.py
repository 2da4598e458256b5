"""The gist of a delegation began with the other seat's slug, which may be a private team's."""

from typing import Any

from django.db import migrations

from teamup.ground.tenancy import operator_scope


def drop_slugs(apps: Any, schema_editor: Any) -> None:
    proposals = apps.get_model("governance", "Proposal").objects
    items = apps.get_model("governance", "InboxItem").objects
    with operator_scope():
        private = apps.get_model("teamup", "Seat").objects.filter(team__is_private=True)
        private_seats = set(private.values_list("organization", "slug"))
        for proposal in list(proposals.filter(action="delegate")):
            slug = str(proposal.arguments.get("agent", ""))
            if (proposal.organization_id, slug.strip().removeprefix("@")) in private_seats:
                proposals.filter(pk=proposal.pk).update(gist=_without(slug, proposal.gist))
                for item in list(items.filter(subject_id=proposal.pk)):
                    items.filter(pk=item.pk).update(summary=_without(slug, item.summary))


def _without(slug: str, gist: str) -> str:
    return " · ".join(part for part in gist.split(" · ") if part != slug.strip())


class Migration(migrations.Migration):
    dependencies = [("governance", "0003_replay_matched")]
    operations = [migrations.RunPython(drop_slugs, migrations.RunPython.noop)]
