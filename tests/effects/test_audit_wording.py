"""The Audit page words each entry for people. The API keeps the sentences that it was released with."""

import ast
from pathlib import Path

from governance.audit.page_sentences import PAGE_SENTENCES
from tests.support.cast import work
from tests.support.model import call

ROOT = Path(__file__).parents[2]


def codes_in_the_source():
    """Those that are spelled out where they are recorded."""
    for package in ("teamup", "governance", "assembler"):
        for path in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Call) and ast.unparse(node.func) in ("record", "journal", "_journal"):
                    code = node.args[1]
                    choices = [code.body, code.orelse] if isinstance(code, ast.IfExp) else [code]
                    yield from (one.value for one in choices if isinstance(one, ast.Constant))


def test_every_code_that_is_recorded_has_a_sentence():
    codes = set(codes_in_the_source())
    assert "team.created" in codes
    assert codes - PAGE_SENTENCES.keys() == set()


def test_the_page_words_an_action_and_calls_no_run_completed_that_was_not_done(owner, give):
    give(call("write_document", title="Notes", body="Text"))
    owner.reject(owner.held()[0])
    work()
    page = owner.read("audit/")
    assert "“write a document”" in page
    assert "as completed" not in page
    (entry,) = owner.all("journal", action="review.rejected")
    assert entry["sentence"] == "Sample Owner rejected Writer's write_document."
