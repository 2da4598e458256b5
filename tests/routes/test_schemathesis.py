"""schemathesis against every operation. TEST_API_EXAMPLES sets how many requests each one gets."""

import json
import os
from collections import defaultdict

import pytest
import requests
import schemathesis
from django.db import transaction
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.routes.table import COLLECTIONS
from tests.routes.test_every_field import kind_of
from tests.routes.world import World

EXAMPLES, PARTS = int(os.environ.get("TEST_API_EXAMPLES", "3")), 2
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]

pytestmark = pytest.mark.slow


def with_real_ids(value, world, name=""):
    """Random ids would all end at “Not found”."""
    if isinstance(value, dict):
        return {key: with_real_ids(one, world, key) for key, one in value.items()}
    if isinstance(value, list):
        return [with_real_ids(one, world, name) for one in value]
    known = {**world.ids, "fingerprint": world.fingerprint}
    return known.get(kind_of(name), value) if isinstance(value, str) else value


def send(world, case):
    case.body = with_real_ids(case.body, world)
    # It would hold the reply for as long as it asks.
    (case.query or {}).pop("wait", None)
    tail = case.path.partition("{org}/")[2]
    case.path_parameters = {"org": "acme", "id": world.ids.get(COLLECTIONS[tail.split("/")[0]][0], "none")}
    if tail == "runs/{id}/events/":
        # The stream ends only with the run.
        world.owner.do("runs", {"id": world.ids["run"]}, "cancel")
    caller = world.outsider if (case.method, tail) == ("POST", "proposals/") else world.owner
    request = requests.Request(**case.as_transport_kwargs(base_url="http://testserver")).prepare()
    reply = caller.http.generic(
        case.method,
        request.path_url,
        request.body or "",
        request.headers.get("Content-Type", ""),
        headers={**(case.headers or {}), "Authorization": f"Bearer {caller.token}"},
    )
    headers = {name: [value] for name, value in reply.items()}
    return schemathesis.Response(reply.status_code, headers, reply.getvalue(), request, 0, False)


@pytest.mark.parametrize("part", range(PARTS))
def test_no_request_gets_a_server_error_or_an_undocumented_reply(part, db, model, resolver, subtests):
    world = World("acme", model)
    schema = schemathesis.openapi.from_dict(json.loads(world.owner.http.get("/api/schema/").content))

    succeeded = defaultdict(bool)

    def try_one(case):
        with transaction.atomic():
            response = send(world, case)
            transaction.set_rollback(True)
        case.validate_response(response, checks=CHECKS)
        succeeded[case.operation.label] |= response.status_code < 300

    tries = settings(
        max_examples=EXAMPLES,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    for found in list(schema.get_all_operations())[part::PARTS]:
        operation = found.ok()
        for mode in GenerationMode if operation.body or operation.query else [GenerationMode.POSITIVE]:
            with subtests.test(operation.label, mode=mode.value):
                tries(given(operation.as_strategy(mode))(lambda case: try_one(case)))()
    # Otherwise only the shape of refusals would have been checked.
    assert sum(succeeded.values()) > len(succeeded) * 2 / 3, [
        name for name in succeeded if not succeeded[name]
    ]
