"""Finds the parts of a history that reviewers leave untouched, and confirms each on later decisions.

Among thousands of conditions, some fit by luck. So the search is repeated on ever longer beginnings of the
history, and each result is judged only on the decisions that came next.
"""

import math
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise

from governance.offers import conditions
from governance.offers.bounds import bound_percent, successes_needed, surprise
from governance.offers.candidates import Candidate, Candidates, as_bits
from governance.offers.enclosing import LEAST_KEPT, Enclosure, Unpinnable, enclose
from governance.offers.fields import LABELS, PRIORITY

MAX_PARTS = 3
MAX_CUTS = 6
# Where the history is divided, as shares of its length.
STAGES = (0.15, 0.25, 0.35, 0.5, 0.65, 0.8, 1)
# A cut that removes every correction needs only this much, since a pattern that is missed goes out unreviewed.
SURPRISE_OF_A_CLEAN_CUT = 3
# Only the latest decisions count, so that a good past can't carry a bad present.
RECORD_LENGTH = 200
# Approvals under a new model, instructions or skills, before the old record counts again.
PROBATION = 8


@dataclass(frozen=True)
class Record:
    fine: int = 0
    decided: int = 0

    def reaches(self, bar_percent: int) -> bool:
        return bound_percent(self.fine, self.decided) >= bar_percent

    def short_of(self, bar_percent: int) -> float:
        needed = successes_needed(self.fine, self.decided, bar_percent)
        return math.inf if needed is None else needed


@dataclass(frozen=True)
class Part:
    enclosure: Enclosure
    # The decisions that meet it.
    met_by: int
    record: Record


@dataclass(frozen=True)
class Findings:
    parts: list[Part]
    # Why there are none.
    obstacle: str = ""


class SafeParts:
    def __init__(
        self, candidates: Candidates, *, bar_percent: int, is_steerable: bool, put_back_at: datetime | None
    ) -> None:
        """What came before `put_back_at` still draws the outline, but no longer counts in a record."""
        self.candidates = candidates
        self.bar_percent = bar_percent
        self.is_steerable = is_steerable
        self.counted = as_bits(
            put_back_at is None or one.created_at > put_back_at for one in candidates.decisions
        )

    def find(self, pool: int) -> Findings:
        parts: list[Part] = []
        while len(parts) < MAX_PARTS and pool & self.candidates.fine:
            try:
                part = self._part_of(pool)
            except Unpinnable as unpinnable:
                return Findings(parts, str(unpinnable))
            if obstacle := self._obstacle_to(part, pool):
                return Findings(parts, obstacle)
            parts.append(part)
            pool &= ~part.enclosure.within
        return Findings(parts, "" if parts else "None has been approved untouched yet.")

    def _part_of(self, pool: int) -> Part:
        enclosure = self._enclosure_of(pool)
        met_by = self._meeting(enclosure, self.candidates.all)
        return Part(enclosure, met_by, self._record_of(met_by))

    def _enclosure_of(self, pool: int) -> Enclosure:
        """Draws around the approvals, and cuts away where corrections gather inside."""
        cuts: list[conditions.Condition] = []
        while True:
            enclosure = enclose(self.candidates, pool, is_steerable=self.is_steerable)
            corrected = self._meeting(enclosure, enclosure.within & ~self.candidates.fine)
            cut = self._best_cut(enclosure.within & self.candidates.fine, corrected)
            if cut is None or len(cuts) == MAX_CUTS:
                break
            cuts.append(replace(cut.condition, is_cut=True))
            pool &= cut.met_by
        guards = [
            conditions.not_set_by_agent(path)
            for path in (LABELS, PRIORITY)
            if any(path in one.paths for one in cuts)
        ]
        enclosure.conditions = list(dict.fromkeys([*cuts, *guards, *enclosure.conditions]))
        return enclosure

    def _best_cut(self, fine: int, corrected: int) -> Candidate | None:
        if not corrected:
            return None
        choices = [*self.candidates.ties, *self.candidates.cuts]
        fine_count = fine.bit_count()
        corrected_count = corrected.bit_count()
        best = None
        best_surprise = 0.0
        for choice in choices:
            removed = (corrected & ~choice.met_by).bit_count()
            lost = (fine & ~choice.met_by).bit_count()
            if not removed or fine_count - lost < LEAST_KEPT * fine_count:
                continue
            found = surprise(removed, removed + lost, corrected_count, corrected_count + fine_count)
            needed = SURPRISE_OF_A_CLEAN_CUT if removed == corrected_count > 1 else math.log(len(choices)) + 1
            if found > best_surprise and (found >= needed or not lost):
                best, best_surprise = choice, found
        return best

    def _meeting(self, enclosure: Enclosure, bits: int) -> int:
        return as_bits(
            bool(bits >> place & 1) and enclosure.holds(one)
            for place, one in enumerate(self.candidates.decisions)
        )

    def _record_of(self, bits: int) -> Record:
        latest = self.candidates.decisions_in(bits & self.counted)[-RECORD_LENGTH:]
        return Record(sum(one.is_fine for one in latest), len(latest))

    def _obstacle_to(self, part: Part, pool: int) -> str:
        record = part.record
        short = record.short_of(self.bar_percent)
        if not short and self._has_corrections():
            short = min(one.short_of(self.bar_percent) for one in self._later_records(pool))
        if short:
            return self._in_words(record, short)
        return probation_of(self.candidates, part.met_by, self.bar_percent)

    def _has_corrections(self) -> bool:
        """With no correction to leave out, there was nothing to be lucky about."""
        return bool(self.counted & ~self.candidates.fine)

    def _later_records(self, pool: int) -> list[Record]:
        """From the first stage on, and from halfway, so that an early lesson is not held against it for ever."""
        length = len(self.candidates.decisions)
        ends = [round(share * length) for share in STAGES]
        foreseen = 0
        for end, next_end in pairwise(ends):
            earlier = pool & ((1 << end) - 1)
            following = ((1 << next_end) - 1) ^ ((1 << end) - 1)
            if earlier & self.candidates.fine and following:
                try:
                    foreseen |= self._meeting(self._enclosure_of(earlier), following)
                except Unpinnable:
                    continue
        later_half = foreseen >> (length // 2) << (length // 2)
        # If the whole reaches the bar, that needs no search, and any part of it is only narrower.
        return [self._record_of(bits) for bits in (foreseen, later_half, self.candidates.all)]

    def _in_words(self, record: Record, short: float) -> str:
        if short == math.inf:
            return f"No record can reach a bar of {self.bar_percent}%. An admin can lower it."
        more = f"{short:,.0f} more untouched approval{'' if short == 1 else 's'}"
        corrected = record.decided - record.fine
        if record.reaches(self.bar_percent):
            return f"A part of its work looks safe. About {more} would confirm that."
        if corrected and record.fine * 100 < self.bar_percent * record.decided:
            return (
                f"Reviewers corrected {corrected} of {record.decided}, and nothing in the arguments, lookups or card "
                "tells those from the rest. Add a lookup for what reviewers go by."
            )
        return f"It needs {more}."


def probation_of(candidates: Candidates, met_by: int, bar_percent: int) -> str:
    """What is still needed after a change of model, instructions or skills. Empty if nothing is."""
    matching = candidates.decisions_in(met_by)
    present = [
        one for one in matching if one.origin.configuration_hash == candidates.history.configuration_hash
    ]
    if len(present) == len(matching):
        return ""
    corrected = sum(not one.is_fine for one in present)
    allowed_share = max(100 - bar_percent, 1) / 200
    needed = max(
        min(PROBATION, successes_needed(0, 0, bar_percent) or PROBATION), math.ceil(corrected / allowed_share)
    )
    if (short := needed - len(present)) > 0:
        more = f"{short} more untouched approval{'' if short == 1 else 's'}"
        return f"Its model, instructions or skills changed. Its old record counts again after {more}."
    return ""
