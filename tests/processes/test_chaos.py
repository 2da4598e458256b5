from benchmarks.chaos import trial


def test_the_promises_hold_under_every_fault(servers):
    assert trial(runs=32, seed=1, organizations=2, pooled=True, tabs=6) == []


def test_they_hold_when_the_embedded_process_is_killed():
    assert trial(runs=8, seed=1, embedded=True, organizations=1) == []


def test_the_checker_fails_when_a_guard_is_removed():
    assert any(
        line.endswith(" times.")
        for line in trial(runs=4, seed=1, embedded=True, without_guard=True, organizations=1)
    )
