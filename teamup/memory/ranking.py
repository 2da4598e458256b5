"""BM25 over an index that takes one change at a time, so a new memory never forces a rebuild."""

import heapq
import math
from collections import Counter, defaultdict
from uuid import UUID

from teamup.memory.terms import terms

SATURATION = 1.2
LENGTH_WEIGHT = 0.75


class Index:
    def __init__(self) -> None:
        # Keyed by the id as an integer, which hashes several times faster.
        self.postings: dict[str, dict[int, int]] = defaultdict(dict)
        self.words: dict[int, tuple[str, ...]] = {}
        self.lengths: dict[int, int] = {}
        self.total_length = 0

    def __len__(self) -> int:
        return len(self.lengths)

    def put(self, key: UUID, text: str) -> None:
        self.discard(key)
        counts = Counter(terms(text))
        for term, count in counts.items():
            self.postings[term][key.int] = count
        self.words[key.int] = tuple(counts)
        self.lengths[key.int] = counts.total()
        self.total_length += counts.total()

    def discard(self, key: UUID) -> None:
        for term in self.words.pop(key.int, ()):
            del self.postings[term][key.int]
        self.total_length -= self.lengths.pop(key.int, 0)

    def best(self, query: str, limit: int) -> list[tuple[UUID, float]]:
        """The entries that share a term with the query, best first, and newest first among equals."""
        if not self.total_length:
            return []
        floor = SATURATION * (1 - LENGTH_WEIGHT)
        per_word = SATURATION * LENGTH_WEIGHT * len(self) / self.total_length
        scores: dict[int, float] = defaultdict(float)
        for term in dict.fromkeys(terms(query)):
            holders = self.postings.get(term, {})
            weight = (SATURATION + 1) * math.log(1 + (len(self) - len(holders) + 0.5) / (len(holders) + 0.5))
            for key, count in holders.items():
                scores[key] += weight * count / (count + floor + per_word * self.lengths[key])
        top = heapq.nlargest(limit, zip(scores.values(), scores, strict=True))
        return [(UUID(int=key), score) for score, key in top]
