"""No schema can keep a process busy, and the bounds change no verdict."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from governance.actions.patterns import matches
from governance.actions.validating import ArgumentsValidator
from teamup.ground.errors import Invalid
from tests.support.receiver import connect_crm, seat_outsider

WORDS = r"^([A-Za-z0-9]+\s?)*$"
COMPANY = "Northwind Traders International Holdings Ltd."
# RE2 lacks the lookahead, and the rest has a number of ways that doubles with every two characters.
ENDLESS = r"^(?=a)(a|aa)+$"
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=400)


@pytest.fixture
def ask(owner, office, receiver):
    """Proposes these arguments to an action that has this schema. Gives the refusal, or "" if there is none."""

    def connect(schema):
        action = {
            "name": "send",
            "method": "POST",
            "path": "/messages",
            "risk": "publish",
            "input_schema": schema,
        }
        connect_crm(owner, receiver, actions=[action])
        agent = seat_outsider(owner, office.team, actions=["crm__send"])

        def propose(**arguments):
            response = agent.send("POST", "proposals/", {"action": "crm__send", "arguments": arguments})
            assert response.status_code in (201, 400), response.content
            return "" if response.status_code == 201 else str(response.json()["error"])

        return propose

    return connect


def with_name(**rules):
    return {"type": "object", "properties": {"name": rules}}


def test_a_pattern_that_backtracks_judges_an_ordinary_value(ask):
    propose = ask(with_name(pattern=WORDS))
    assert "does not match" in propose(name=COMPANY)
    assert propose(name=COMPANY.rstrip(".")) == ""


def test_so_does_one_that_is_reached_again_through_the_root(ask):
    schema = with_name(pattern=WORDS) | {"$schema": "http://json-schema.org/draft-07/schema#"}
    schema["properties"]["parent"] = {"$ref": "#"}
    assert "does not match" in ask(schema)(parent={"name": COMPANY})


@pytest.mark.parametrize("closing", ["additionalProperties", "unevaluatedProperties"])
def test_so_does_one_for_the_names_of_properties(ask, closing):
    propose = ask({"type": "object", "patternProperties": {WORDS: {"type": "integer"}}, closing: False})
    assert COMPANY in propose(**{COMPANY: 1})
    assert "Must be of type integer" in propose(Northwind="one")
    assert propose(Northwind=1) == ""


def test_a_pattern_that_re2_lacks_still_guards(ask):
    propose = ask(with_name(pattern=r"^(?!admin)(\w)\1"))
    assert propose(name="aaron") == ""
    assert "does not match" in propose(name="admin")


@pytest.mark.parametrize("rules", [{"pattern": ENDLESS}, {"not": {"pattern": ENDLESS}}])
def test_a_value_that_could_not_be_checked_is_refused_with_the_cause(ask, rules):
    assert "took too long" in ask(with_name(**rules))(name="a" * 200 + "!")


def test_a_pattern_that_would_fill_the_memory_is_not_compiled(ask):
    assert "repeats too much" in ask(with_name(pattern="((a{1000}){1000}){1000}"))(name="a")


def test_refs_that_double_at_each_level_are_given_up(ask):
    levels = {f"l{number}": {"allOf": [{"$ref": f"#/$defs/l{number + 1}"}] * 2} for number in range(40)}
    schema = with_name(**{"$ref": "#/$defs/l0"}) | {"$defs": levels | {"l40": {"type": "string"}}}
    assert "more than 50,000 steps" in ask(schema)(name="Ada")


def test_a_twin_is_found_among_many_entries(ask):
    propose = ask(with_name(type="array", uniqueItems=True))
    entries = [{"n": number} for number in range(10_000)]
    assert "same entry twice" in propose(name=[*entries, {"n": 9999.0}])
    assert propose(name=entries) == ""


atoms = st.sampled_from(
    [
        *"a.$^|é",
        *[
            r"\w",
            r"\W",
            r"\d",
            r"\D",
            r"\s",
            r"\S",
            r"\b",
            r"\Z",
            r"[^\d]",
            r"[[:alpha:]]",
            r"(a|1)",
            r"(?=a)",
            r"(?i:É)",
            r"a{,2}",
            r"a*",
            r".+",
            r"\n",
        ],
    ]
)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@settings(seeded, max_examples=3000)
@given(st.lists(atoms, max_size=4).map("".join), st.text("aA1é٣ \n\x0b\u00a0:]", max_size=4))
def test_a_pattern_means_what_it_means_in_python(pattern, text):
    assert matches(pattern, text, seconds=60) == bool(re.search(pattern, text))


names = st.sampled_from(["a", "ab", "b", "$schema", "const", ""])
values = st.recursive(
    st.sampled_from([0, 1, 1.0, True, False, None, "a", "b1"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=6,
)
patterns = st.sampled_from(["^a", "b$", r"\d", "^(?!a)", "a|b"])
schemas = st.recursive(
    st.booleans() | st.fixed_dictionaries({}, optional={"pattern": patterns, "uniqueItems": st.just(True)}),
    lambda inner: st.fixed_dictionaries(
        {},
        optional={
            "properties": st.dictionaries(names, inner, max_size=2),
            "patternProperties": st.dictionaries(patterns, inner, max_size=2),
            "additionalProperties": inner,
            "unevaluatedProperties": inner,
            "anyOf": st.lists(inner, min_size=1, max_size=2),
            "items": inner,
        },
    ),
    max_leaves=5,
)


@seeded
@given(schemas, st.dictionaries(names, values, max_size=3))
def test_the_verdict_is_that_of_the_library(inner, arguments):
    schema = {"allOf": [inner]}
    try:
        ArgumentsValidator(schema).validate(arguments)
        is_valid = True
    except Invalid:
        is_valid = False
    assert is_valid == Draft202012Validator(schema).is_valid(arguments)
