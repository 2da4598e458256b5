"""Templates present what a view gives them. They are short enough to read, and neither query nor decide."""

import re
from pathlib import Path

import pytest

TEMPLATES = Path(__file__).parents[2] / "templates"
MAX_LINE_LENGTH = 200
MAX_BRANCHES = 5
_TAG = re.compile(r"\{[{%].*?[%}]\}")
_QUERY = re.compile(r"(?<!forloop)\.(all|count|exists|first|last)\b")


def long_lines(source):
    return [line.strip() for line in source.splitlines() if len(line) > MAX_LINE_LENGTH]


def queries(source):
    return [tag for tag in _TAG.findall(source) if _QUERY.search(tag)]


def long_if_chains(source):
    open_chains, too_long = [], []
    for tag in _TAG.findall(source):
        if tag.startswith("{% if "):
            open_chains.append([tag])
        elif tag.startswith(("{% elif ", "{% else ")):
            open_chains[-1].append(tag)
        elif tag.startswith("{% endif "):
            branches = open_chains.pop()
            if len(branches) > MAX_BRANCHES:
                too_long.append(branches[0])
    return too_long


@pytest.mark.parametrize("faults_in", [long_lines, queries, long_if_chains])
def test_no_template_has(faults_in):
    sources = {str(path.relative_to(TEMPLATES)): path.read_text() for path in TEMPLATES.rglob("*.html")}
    assert "frame.html" in sources
    assert {name: faults for name, source in sources.items() if (faults := faults_in(source))} == {}


@pytest.mark.parametrize(
    ("faults_in", "fine", "faulty"),
    [
        (long_lines, "x" * 200, "x" * 201),
        (queries, "{% if forloop.first %}", "{% for comment in card.comments.all %}"),
        (queries, "{{ forloop.counter }}", "{{ card.comments.count|pluralize }}"),
        (
            long_if_chains,
            "{% if a %}" + "{% elif b %}" * 4 + "{% endif %}",
            "{% if a %}" + "{% elif b %}" * 4 + "{% else %}{% endif %}",
        ),
    ],
)
def test_each_check_finds_its_fault(faults_in, fine, faulty):
    assert not faults_in(fine)
    assert faults_in(faulty)
