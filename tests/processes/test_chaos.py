import shutil

from benchmarks.chaos import trial
from tests.conftest import lacking
from tests.support.cluster import POSTGRESQL_PROGRAMS


def test_the_promises_hold_under_every_fault():
    if not (POSTGRESQL_PROGRAMS and shutil.which("redis-server")):
        lacking("Debian's postgresql and redis-server")
    assert trial(runs=28, seed=1, organizations=2) == []


def test_they_hold_when_the_embedded_process_is_killed():
    assert trial(runs=8, seed=1, embedded=True, organizations=1) == []


def test_the_checker_fails_when_a_guard_is_removed():
    assert any(
        line.endswith(" times.")
        for line in trial(runs=4, seed=1, embedded=True, without_guard=True, organizations=1)
    )
