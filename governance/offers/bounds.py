"""The statistics of offers."""

import math

# For a one-sided bound at 95%.
Z = 1.645
_MOST_COUNTED = 100_000


def lower_bound(successes: int, trials: int) -> float:
    """Wilson's: with 95% confidence, the true share is at least this."""
    if not trials:
        return 0
    share = successes / trials
    pull = Z**2 / trials
    return (share + pull / 2 - Z * math.sqrt((share * (1 - share) + pull / 4) / trials)) / (1 + pull)


def bound_percent(successes: int, trials: int) -> int:
    return math.floor(100 * lower_bound(successes, trials))


def successes_needed(successes: int, trials: int, bar_percent: int) -> int | None:
    """How many more in a row would reach the bar. None if no number would."""
    counts = range(_MOST_COUNTED if bar_percent < 100 else 0)
    return next(
        (more for more in counts if bound_percent(successes + more, trials + more) >= bar_percent), None
    )


def surprise(hits: int, size: int, all_hits: int, all_size: int) -> float:
    """The logarithm of how much better a part's own rate of hits explains the whole than one rate for all does.

    It is 0 unless the part has more than its share.
    """
    if hits * all_size <= all_hits * size:
        return 0
    apart = _fit(hits, size) + _fit(all_hits - hits, all_size - size)
    return apart - _fit(all_hits, all_size)


def _fit(hits: int, size: int) -> float:
    return sum(count * math.log(count / size) for count in (hits, size - hits) if count)
