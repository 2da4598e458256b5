"""How long the main pages take in a large installation, and in one a tenth of its size.

Run from the checkout: python -m benchmarks.pages
Each organization does two real runs. Their rows are then copied in SQL with new ids, so the copies' signatures are void.
"""

import time
from contextlib import closing
from itertools import count
from typing import Any

import httpx
import psycopg
from psycopg import sql

from benchmarks.in_process import open_database, percentile
from tests.support.api import Api, Office, eventually
from tests.support.cluster import cluster
from tests.support.governed_runs import proposes_once
from tests.support.installation import Installation
from tests.support.model import ScriptedModel

ORGANIZATIONS, RUNS, HELD, ENTRIES, SAMPLES = 100, 100_000, 10_000, 1_000_000, 100
# More than the few runs after which PostgreSQL settles on a plan for a prepared statement.
WARM_UP = 10
# Where a copy's number goes, in place of the start of an id.
MARK = "@" * 8
_OF_A_RUN = {
    "teamup_workitem": "id = %(card)s",
    "teamup_comment": "work_item_id = %(card)s",
    "assembler_conversation": "id = %(conversation)s",
    "assembler_setup": "id IN (SELECT setup_id FROM assembler_run WHERE id = %(run)s)",
    "assembler_turn": "conversation_id = %(conversation)s",
    "assembler_item": "conversation_id = %(conversation)s",
    "assembler_run": "id = %(run)s",
    "governance_proposal": "work_item_id = %(card)s",
    "governance_review": "proposal_id IN (SELECT id FROM governance_proposal WHERE work_item_id = %(card)s)",
    "governance_inboxitem": "work_item_id = %(card)s",
    "teamup_journalchain": "name = %(source)s",
    "teamup_journalentry": "chain = %(source)s",
}


class Tenant:
    def __init__(self, installation: Any, model: ScriptedModel, slug: str) -> None:
        from tests.support.cast import Company

        company = Company(slug)
        self.cookies = {name: one.value for name, one in company.owner.browser.cookies.items()}
        self.api = api = Api(slug, company.owner.token, installation.url)
        office = Office(api, model)
        self.team, seat = office.team, office.seat()
        self.done = api.run_of(office.card(seat))
        api.approve(eventually(api.held)[0])
        self.held = api.run_of(office.card(seat))
        api.until(self.done, "completed"), api.until(self.held, "waiting")
        self.copies = 10


class Copier:
    def __init__(self, database: psycopg.Connection[Any]) -> None:
        self.database = database

    def copy(self, tenant: Tenant, run: dict[str, Any], times: int, only: str = "") -> None:
        keys = {
            "card": run["work_item"],
            "conversation": run["conversation"],
            "run": run["id"],
            "source": f"run:{run['id']}",
        }
        found = {table: self._rows(table, condition, keys) for table, condition in _OF_A_RUN.items()}
        ids = [row["id"] for rows in found.values() for row in rows]
        with self.database.transaction():
            for table, rows in found.items():
                for row in rows if only in ("", table) else ():
                    self._copy_row(table, row, ids, tenant.copies, times)
        tenant.copies += times

    def _rows(self, table: str, condition: str, keys: dict[str, str]) -> list[dict[str, Any]]:
        as_text = f"SELECT (SELECT json_object_agg(key, value) FROM json_each_text(to_json(t))) FROM {table} t WHERE {condition}"
        return [row for (row,) in self.database.execute(as_text, keys)]

    def _copy_row(self, table: str, row: dict[str, Any], ids: list[str], first: int, times: int) -> None:
        types = "SELECT attname, format_type(atttypid, NULL) FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum"
        values = []
        for column, kind in self.database.execute(types, [table]):
            text = row[column]
            for key in ids:
                text = text and text.replace(key, MARK + key[8:])
            value = sql.Literal(text).as_string()
            if text and MARK in text:
                value = f"replace({value}, '{MARK}', lpad(to_hex(n), 8, '0'))"
            if column == "created_at":
                value = "(now() - interval '1 day' + n * interval '0.1 s')"
            values.append(
                "n" if table == "teamup_workitem" and column in ("number", "position") else f"{value}::{kind}"
            )
        self.database.execute(
            f"INSERT INTO {table} SELECT {', '.join(values)} FROM generate_series({first}, {first + times - 1}) n"
        )


def pages_of(tenant: Tenant) -> dict[str, str]:
    paths = {
        "inbox": "inbox/",
        "board": f"teams/{tenant.team['id']}/board/",
        "run": f"runs/{tenant.done['id']}/",
        "runs": "runs/",
        "audit": "audit/",
    }
    return {name: f"/o/{tenant.api.slug}/{path}" for name, path in paths.items()}


def count_queries(tenant: Tenant, path: str) -> int:
    from django.db import connection
    from django.test import Client

    here, queries = Client(headers={"Host": "localhost"}), count()
    here.cookies.load(tenant.cookies)
    with connection.execute_wrapper(lambda execute, *query: (next(queries), execute(*query))[1]):
        assert here.get(path).status_code == 200
    return next(queries)


def time_in_turns(tenant: Tenant, urls: list[str]) -> list[float]:
    """They take turns, so that a machine whose speed drifts is fair to both."""
    times: dict[str, list[float]] = {url: [] for url in urls}
    with httpx.Client(cookies=tenant.cookies, trust_env=False, timeout=60) as browser:
        for url in urls * (SAMPLES + WARM_UP):
            started = time.perf_counter()
            browser.get(url).raise_for_status()
            times[url].append((time.perf_counter() - started) * 1000)
    return [percentile(times[url][WARM_UP:]) for url in urls]


def main() -> None:
    model = ScriptedModel()
    model.otherwise = proposes_once
    with cluster() as large:
        open_database(large)
        # As the superuser, to copy past the tenant walls and the checks of foreign keys.
        url = large.postgresql.url.replace("//teamup@", "//postgres@")
        database = psycopg.connect(url, autocommit=True, options="-c session_replication_role=replica")
        copier, largest, others = Copier(database), Tenant(large, model, "largest"), count(1)

        def grow(by: float, to: float) -> dict[str, int]:
            while database.execute("SELECT id FROM teamup_organization").rowcount < ORGANIZATIONS * to:
                other = Tenant(large, model, f"other-{next(others)}")
                copier.copy(other, other.done, 100)
            copier.copy(largest, largest.done, int((RUNS - HELD) * by))
            copier.copy(largest, largest.held, int(HELD * by))
            counted = "SELECT count(*) FROM teamup_journalentry JOIN teamup_organization o ON o.id = organization_id AND slug = 'largest'"
            lacking = int(ENTRIES * to) - database.execute(counted).fetchall()[0][0]
            copier.copy(largest, largest.held, lacking // 3 + 1, only="teamup_journalentry")
            database.execute("VACUUM ANALYZE")
            database.execute("CHECKPOINT")
            return {name: count_queries(largest, path) for name, path in pages_of(largest).items()}

        fewer, tenth = grow(by=0.1, to=0.1), large.postgresql.copy("teamup", "tenth")
        queries = grow(by=0.9, to=1)
        print("The database takes", large.postgresql.sql("SELECT pg_size_pretty(pg_database_size('teamup'))"))
        variables = large.environment | {"DATABASE_URL": tenth, "REDIS_URL": f"{large.redis.url}/1"}
        with closing(Installation(large.folder, embedded=True, fresh=True, **variables)) as small:
            small.spawn("worker")
            small.serve("web")
            for name, path in pages_of(largest).items():
                slower, faster = time_in_turns(largest, [large.url + path, small.url + path])
                print(
                    f"{name}: p95 {slower:.0f} ms with {queries[name]} queries; at a tenth, {faster:.0f} ms with {fewer[name]}"
                )


if __name__ == "__main__":
    main()
