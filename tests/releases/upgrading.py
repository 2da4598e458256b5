"""Loads the backup of 0.1.0, adds the rows that it lacks as 0.1.0 wrote them, migrates, and prints what it sees.

It is a program of its own, because it needs an empty database.
"""

import json
import sys
import zipfile
from pathlib import Path
from uuid import uuid4

import django
from django.utils import timezone

BACKUP = Path(__file__).parent / "0.1.0/backup.zip"


def add_copy(row, **fields):
    row = type(row).objects.get(pk=row.pk)
    row.pk = uuid4()
    row._state.adding = True
    for name, value in fields.items():
        setattr(row, name, value)
    row.save()
    return row


def add_refusals(tables, refusals):
    completed = tables["assembler_run"].objects.filter(status="completed").first()
    for refusal in refusals:
        add_copy(completed, refusal=refusal)


def add_stops(tables, stops):
    team = tables["teamup_team"].objects.get()
    for reason, scope in stops:
        tables["governance_stop"].objects.create(
            organization_id=team.organization_id,
            team=team if scope == "team" else None,
            reason=reason,
            stopped_by="Operator",
        )


def add_denials(tables, reasons):
    proposal = tables["governance_proposal"].objects.first()
    for reason in reasons:
        add_copy(proposal, status="denied", verdict="deny", reason=reason, error=reason)


def add_first_approvals(tables):
    """The held proposal waits for a third reviewer. One of the first two has since been deleted."""
    owner = tables["teamup_user"].objects.get()
    add_copy(owner, email="other@sample.example")
    held = tables["governance_inboxitem"].objects.filter(kind="proposal", status="open")
    held.update(done_by=f"person:{owner.pk} person:{uuid4()}")


def add_delegated_calls(tables):
    """Product's Writer delegated to Support's Helper, which delegated to a seat that is gone."""
    product = tables["teamup_team"].objects.get()
    writer = tables["teamup_seat"].objects.get()
    support = add_copy(product, name="Support", key="SUP")
    helper = add_copy(writer, name="Helper", slug="helper", team=support)
    gone_id = uuid4()
    charge = tables["assembler_charge"].objects.first()
    for source, tokens, payer_ids in (
        ("run:child", 1_000, [support.pk, helper.pk, product.pk, writer.pk]),
        ("run:child", 2_000, [support.pk, helper.pk, product.pk, writer.pk]),
        ("run:grandchild", 10_000, [support.pk, gone_id, helper.pk, product.pk, writer.pk]),
        ("run:alone", 100_000, [support.pk, helper.pk]),
        ("embeddings", 1_000_000, []),
    ):
        add_copy(charge, created_at=timezone.now(), **call_fields(source, tokens, payer_ids))
    tables["assembler_reservation"].objects.create(
        organization_id=charge.organization_id,
        connection_id=charge.connection_id,
        **call_fields("run:in_flight", 77, [support.pk, helper.pk, product.pk, writer.pk]),
    )
    budget = tables["assembler_budget"].objects.get()
    for scope in ({"team": product}, {"seat": writer}, {"team": support}, {"seat": helper}):
        add_copy(budget, **scope)
    tables["assembler_budget"].objects.update(counted_from=None)


def call_fields(source, tokens, payer_ids):
    team_id, seat_id = payer_ids[:2] or (None, None)
    return {
        "source": source,
        "payers": " ".join(map(str, payer_ids)),
        "team_id": team_id,
        "seat_id": seat_id,
        "input_tokens": tokens,
        "output_tokens": 0,
    }


def count_as_released(tables):
    """What each budget has spent and reserved, found by searching `payers`."""
    month = timezone.now().replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    charges = tables["assembler_charge"].objects.filter(created_at__gte=month)
    reservations = tables["assembler_reservation"].objects.all()
    counts = {}
    for budget in tables["assembler_budget"].objects.all():
        payer = str(budget.seat_id or budget.team_id or "")
        counts[name_of(budget)] = [
            sum(call.input_tokens + call.output_tokens for call in calls.filter(payers__contains=payer))
            for calls in (charges, reservations)
        ]
    return counts


def name_of(budget):
    payer = budget.seat or budget.team
    return payer.name if payer else "all"


def look():
    from assembler.budgets.counting import reserved_from, up_to_date
    from assembler.budgets.models import Budget
    from assembler.runs.models import Run
    from assembler.runs.wording import run_label
    from governance.gate.models import Stop
    from governance.inbox.items import waiting_for
    from governance.proposals.models import Proposal
    from teamup.ground.actors import Actor
    from teamup.ground.models import User

    return {
        "refusals": {
            run.refusal: [run.refusal_code, run_label(run).text]
            for run in Run.objects.filter(status="completed")
        },
        "stops": [[one.reason, "team" if one.team else "all", one.cause] for one in Stop.objects.all()],
        "reason codes": dict(Proposal.objects.values_list("reason", "reason_code")),
        "inboxes": {
            user.email: sorted(item.kind for item in waiting_for(Actor.person(user, "admin")))
            for user in User.objects.all()
        },
        "budgets": {
            name_of(budget): [int(up_to_date(budget).spent), int(reserved_from(budget))]
            for budget in Budget.objects.all()
        },
    }


def main(cases):
    django.setup()
    from teamup.ground import startup
    from teamup.ground.db import dumps
    from teamup.ground.models import Organization
    from teamup.ground.tenancy import operator_scope, tenant_scope

    with (
        zipfile.ZipFile(BACKUP) as archive,
        operator_scope(),
        dumps.loading(archive, dumps.read_manifest(archive)) as tables,
    ):
        add_refusals(tables, cases["refusals"])
        add_stops(tables, cases["stops"])
        add_denials(tables, cases["denials"])
        add_first_approvals(tables)
        add_delegated_calls(tables)
        budgets_before = count_as_released(tables)
    startup.migrate()
    with tenant_scope(Organization.objects.get()):
        print(json.dumps({**look(), "budgets before": budgets_before}))


if __name__ == "__main__":
    main(json.load(sys.stdin))
