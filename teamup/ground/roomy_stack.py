"""Keeps CPython from asking the system for memory on every call of a loop.

It stores frames in blocks of 16 kB, and frees a block as soon as it is empty. A loop that happens to run at a
block's edge then maps and unmaps memory for each call, and takes ten times as long.
"""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
# In slots of 8 bytes. A frame this large gets a block of 512 kB, half of which is left for all that it calls.
_FRAME_SLOTS = 33_000


def with_roomy_stack(function: Callable[..., T], *arguments: Any) -> T:
    return function(*arguments)


with_roomy_stack.__code__ = with_roomy_stack.__code__.replace(co_stacksize=_FRAME_SLOTS)
