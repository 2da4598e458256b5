import pytest


def test_lists_are_paged_by_cursor_newest_first(owner):
    for name in "ABCDE":
        owner.add("teams", name=name)
    names, path = [], "teams/?limit=2"
    while path:
        page = owner.expect("GET", path)
        names += [team["name"] for team in page["results"]]
        path = page["next"] and page["next"].removeprefix(f"http://testserver{owner.base}")
    assert names == list("EDCBA")


def test_an_idempotency_key_creates_once(owner, office):
    card = {"team": office.team["id"], "title": "Once", "seat": office.seat()["id"]}
    first, again, other = (
        owner.send("POST", "work-items/", body, **{"Idempotency-Key": "k"})
        for body in (card, card, card | {"title": "x"})
    )
    assert (first.status_code, again.status_code, other.status_code) == (201, 201, 422)
    assert (first.json(), len(owner.all("runs"))) == (again.json(), 1)


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        ("{}", 400, "name"),
        ('{"name": "a\\u0000"}', 400, "name: Contains a NUL"),
        ('{"name": "a\\ud800"}', 400, "name: Contains a lone surrogate"),
        ('{"\\ud800": 1}', 400, "surrogate"),
        ('{"name": 1e999}', 400, "name: Numbers"),
        ('{"name": NaN}', 400, "name: Numbers"),
        ('{"name": %s}' % ("9" * 5000), 400, "name: Numbers"),
        ('{"name": %s}' % ("[" * 40 + "]" * 40), 400, "name: Nested"),
        ("[" * 200_000, 400, "Nested"),
        ('{"name": "%s"}' % ("x" * 101), 400, "100 characters"),
        ('{"name": "%s"}' % ("x" * 6_300_000), 413, "6 MB"),
        ("[]", 400, "JSON object"),
        ("{", 400, "Not valid JSON"),
        (b"\xff\xfe\xfd", 400, "Not valid JSON"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_body_is_refused_with_its_cause(owner, body, status, named):
    assert named in owner.refused(status, "POST", "teams/", body)["message"]


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("teams/?cursor=cD14", 400),
        ("runs/?status=odd", 400),
        ("work-items/?q=%00", 400),
        ("teams/x/", 404),
        ("nothing/", 404),
    ],
)
def test_a_bad_address_is_refused_in_the_error_shape(owner, path, status):
    assert set(owner.refused(status, "GET", path)) == {"code", "message", "fields"}


def test_a_nested_field_is_named_and_no_half_seat_is_left(owner, office):
    for field, value in (("skills", ["nope"]), ("actions", ["nope"]), ("model_connection", "nope")):
        agent = {"model_connection": office.connection["id"], field: value}
        error = owner.refused(400, "POST", "seats/", {"team": office.team["id"], "name": "x", "agent": agent})
        assert list(error["fields"]) == [f"agent.{field}"]
    assert owner.all("seats") == []


def test_a_seat_has_safe_defaults_and_a_slug_of_its_own(owner, office):
    first, second = office.seat(), office.seat()
    assert (first["slug"], second["slug"], first["autonomy"]) == ("writer", "writer-2", "supervised")
    assert first["agent"]["actions"] == [
        action["name"] for action in owner.expect("GET", "actions/")["results"]
    ]
    assert "slug" in owner.refused(400, "PATCH", f"seats/{second['id']}/", {"slug": "writer"})["fields"]
    assert owner.change("seats", first, agent=None)["kind"] == "open"


def test_saving_a_connection_calls_nothing_and_testing_does(owner, office, model):
    assert model.requests == []
    assert owner.do("model-connections", office.connection, "test")["ok"]
    assert model.paths == ["/v1/chat/completions"]
