"""Unit vectors in one matrix. NumPy is loaded only once there is one."""

import math
import struct
from collections.abc import Iterable, Sequence
from typing import Any


def packed(numbers: Sequence[float]) -> bytes:
    """Raises ValueError for what can't be a direction."""
    length = math.hypot(*numbers)
    if not 0 < length < math.inf:
        raise ValueError("The vector has no direction.")
    return struct.pack(f"<{len(numbers)}f", *(number / length for number in numbers))


class Vectors:
    def __init__(self) -> None:
        self.matrix: Any = None
        self.keys: list[int] = []
        self.places: dict[int, int] = {}

    def put(self, key: int, numbers: bytes) -> None:
        import numpy

        vector = numpy.frombuffer(numbers, "<f4")
        if self.matrix is None:
            self.matrix = numpy.zeros((64, len(vector)), "f4")
        if len(vector) != self.matrix.shape[1]:
            return
        if key not in self.places:
            if len(self.keys) == len(self.matrix):
                self.matrix = numpy.concatenate([self.matrix, numpy.zeros_like(self.matrix)])
            self.places[key] = len(self.keys)
            self.keys.append(key)
        self.matrix[self.places[key]] = vector

    def discard(self, key: int) -> None:
        if (place := self.places.pop(key, None)) is not None and (last := self.keys.pop()) != key:
            self.matrix[place], self.keys[place], self.places[last] = self.matrix[len(self.keys)], last, place

    def similarities(self, numbers: bytes, *, nearest: int, also: Iterable[int]) -> dict[int, float]:
        import numpy

        vector = numpy.frombuffer(numbers, "<f4")
        if not self.keys or len(vector) != self.matrix.shape[1]:
            return {}
        # Not a matrix product, whose thread pool would fight the worker's.
        cosines = numpy.einsum("ij,j->i", self.matrix[: len(self.keys)], vector)
        places = [
            *numpy.argsort(-cosines)[:nearest],
            *(self.places[key] for key in also if key in self.places),
        ]
        return {self.keys[place]: float(cosines[place]) for place in places}
