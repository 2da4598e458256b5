"""Every route in the URL configuration, as each role and as another organization."""

import re
from dataclasses import dataclass

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from teamup.ground.models import Role
from tests.routes.table import API_EXCEPTIONS, COLLECTIONS, OF_A_TEAM, OPEN_ROUTES, PAGES
from tests.routes.world import World
from tests.support.api import Api


@dataclass
class Route:
    name: str
    pattern: str
    method: str
    least_role: str
    id_kinds: dict

    def path(self, ids):
        tail = self.pattern.partition("<slug:org>/")[2]
        return re.sub(r"<\w+:(\w+)>", lambda found: ids[self.id_kinds[found[1]]], tail)

    def ask(self, person, ids, body=None):
        """Answers with whatever the request changed undone."""
        with transaction.atomic():
            if self.pattern.startswith("api/"):
                response = person.send(self.method, self.path(ids), body or {})
            else:
                response = person.browser.generic(self.method, f"/o/{person.slug}/{self.path(ids)}")
            transaction.set_rollback(True)
        return response

    def __str__(self):
        return f"{self.method} {self.name}"


def walk(patterns, prefix=""):
    for entry in patterns:
        if isinstance(entry, URLResolver):
            yield from walk(entry.url_patterns, prefix + str(entry.pattern))
        else:
            yield prefix + str(entry.pattern), entry


def routes():
    for pattern, entry in walk(get_resolver().url_patterns):
        if pattern.startswith(("admin/", "accounts/")) or entry.name in (*OPEN_ROUTES, "door-unknown"):
            continue
        kinds = {name: name.removesuffix("_id") for name in re.findall(r":(\w+_id)>", pattern)}
        if pattern.startswith("api/"):
            kind, to_read, to_write = COLLECTIONS[pattern.split("/")[4]]
            for method in sorted(set(entry.callback.actions) - {"head"}):
                role = API_EXCEPTIONS.get(f"{method}:{entry.name}", to_read if method == "get" else to_write)
                yield Route(
                    entry.name, pattern, method.upper(), role, {"id": kind} if ":id>" in pattern else kinds
                )
        else:
            for method, role in zip(("GET", "POST"), PAGES[entry.name], strict=True):
                if role:
                    yield Route(entry.name, pattern, method, role, kinds)


ROUTES = list(routes())
# Allowed, but with nothing to act on in an organization that is not a sample, or with an empty form.
NOTHING_TO_FIND = {
    "sample_reset",
    "sample_delete",
    "sample_see_lesson",
    "sample_ask_for_refund",
    "skill_add_starter",
    "team_people",
}


@pytest.fixture
def ours(db, model):
    return World("acme", model)


@pytest.fixture
def theirs(db, model):
    return World("globex", model)


@pytest.mark.parametrize("role", Role.values)
def test_each_role_gets_exactly_its_routes(ours, role):
    person = ours.company.hire(role, "asker")
    ours.owner.add(
        "team-members", team=ours.ids["team"], member=str(person.member.pk), is_reviewer=role == "reviewer"
    )
    if role != "viewer":
        ours.ids["comment"] = person.add("comments", work_item=ours.ids["work_item"], body="Mine")["id"]
    wrong = {}
    for route in ROUTES:
        status = route.ask(person, ours.ids).status_code
        if route.least_role != "seat" and Role.values.index(role) >= Role.values.index(route.least_role):
            is_right = status in (200, 201, 204, 302, 400, 409) or (
                status == 404 and route.name in NOTHING_TO_FIND
            )
        else:
            is_right = status == 403 or (status == 404 and "token" in route.name)
        if not is_right:
            wrong[str(route)] = status
    assert wrong == {}


def test_a_stranger_is_asked_to_sign_in(ours):
    stranger = Api("acme", "tu_unknown")
    stranger.browser = Client()
    for route in ROUTES:
        response = route.ask(stranger, ours.ids)
        assert response.status_code == 401 or response.url.startswith("/accounts/login/"), route


def test_another_organizations_address_looks_like_a_missing_one(ours, theirs):
    for route in ROUTES:
        answers = []
        for slug in ("acme", "nowhere"):
            outsider = Api(slug, theirs.owner.token)
            outsider.browser = theirs.owner.browser
            answers.append(route.ask(outsider, ours.ids))
        assert [(answer.status_code, answer.content) for answer in answers] == [
            (404, answers[1].content)
        ] * 2, route


def test_another_organizations_id_looks_like_a_missing_one(ours, theirs):
    for route in filter(lambda route: route.id_kinds, ROUTES):
        foreign, missing = route.ask(ours.owner, theirs.ids), route.ask(ours.owner, ours.missing())
        assert (foreign.status_code, foreign.content) == (404, missing.content), route


def test_a_private_team_is_missing_to_those_outside_it(ours):
    outsider = ours.company.hire("reviewer")
    ours.owner.change("teams", ours.office.team, is_private=True)
    for route in ROUTES:
        answer = route.ask(outsider, ours.ids)
        if OF_A_TEAM & set(route.id_kinds.values()):
            missing = route.ask(outsider, ours.missing())
            assert answer.status_code in (403, 404), route
            assert (answer.status_code, answer.content) == (missing.status_code, missing.content), route
        elif not answer.streaming:
            assert not [kind for kind in OF_A_TEAM if ours.ids[kind].encode() in answer.content], route


def test_a_page_that_changes_something_needs_a_post_with_a_csrf_token(ours):
    careful = Client(enforce_csrf_checks=True)
    careful.force_login(ours.owner.user)
    for route in ROUTES:
        if route.name in PAGES and route.method == "POST":
            path = f"/o/acme/{route.path(ours.ids)}"
            assert careful.post(path).status_code == 403, route
            assert PAGES[route.name][0] or careful.get(path).status_code == 405, route
