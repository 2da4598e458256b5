"""Keeps the rules' totals in memory, while a replay goes through past proposals in order of time."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial

from governance.gate.cases import Case, Share
from governance.gate.models import Effect, Rule
from governance.gate.totals import shares_of
from governance.gate.verdicts import Verdict


@dataclass
class _Window:
    entries: deque[tuple[datetime, Decimal]] = field(default_factory=deque)
    sum: Decimal = Decimal(0)


class ReplayedTotals:
    def __init__(self) -> None:
        self._windows: dict[tuple[object, ...], _Window] = defaultdict(_Window)

    def seen_by(self, case: Case) -> Case:
        """The same case, with these totals as they stand at its time."""
        return replace(case, facts=replace(case.facts, counted=partial(self._counted, case.facts.now)))

    def add(self, case: Case, rules: Sequence[Rule], verdict: Verdict, *, was_let_through: bool) -> None:
        """One that would have been held counts if it really went out."""
        if verdict.effect == Effect.ALLOW or (verdict.effect == Effect.HOLD and was_let_through):
            for share in (
                one for rule in rules if rule.totals for one in shares_of(rule, case, verdict.risk)
            ):
                for seconds in {one.seconds for one in share.rule.each_total if one.key == share.total.key}:
                    window = self._window(share, seconds)
                    window.sum += share.amount
                    if seconds:
                        window.entries.append((case.facts.now + timedelta(seconds=seconds), share.amount))

    def _counted(self, moment: datetime, share: Share) -> Decimal:
        window = self._window(share, share.total.seconds)
        while window.entries and window.entries[0][0] <= moment:
            window.sum -= window.entries.popleft()[1]
        return window.sum

    def _window(self, share: Share, seconds: int | None) -> _Window:
        return self._windows[share.rule.pk, share.total.key, share.bucket, seconds]
