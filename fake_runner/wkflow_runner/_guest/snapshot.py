"""Readies the memory for the snapshot from which every instance starts."""

from __future__ import annotations

import gc
import os
import random
from typing import Any

_MOST_FILLERS = 200_000
_FILLERS_IN_A_LARGE_GAP = 4096

_fillers: list[object] = [None] * _MOST_FILLERS


def finish() -> None:
    _seed_in_one_call()
    gc.collect()
    gc.freeze()  # Otherwise one full collection would take up an event's whole CPU time.
    _fill_small_gaps()


def _seed_in_one_call() -> None:
    """Each new instance seeds its generators, and Python would ask the host ten times for each."""
    seed = random.Random.seed

    def seed_briefly(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed(self, int.from_bytes(os.urandom(32), "big") if a is None else a, version)

    random.Random.seed = seed_briefly  # type: ignore[method-assign]
    random.seed = vars(random)["_inst"].seed


def _fill_small_gaps() -> None:
    """An instance copies each page that it writes to, so its new objects should lie together.

    The allocator uses the smallest gaps first. Once it hands out a long row, they are all gone.
    """
    last = in_a_row = 0
    for index in range(_MOST_FILLERS):
        filler = _fillers[index] = object()
        in_a_row = in_a_row + 1 if 0 < id(filler) - last <= 64 else 0
        last = id(filler)
        if in_a_row == _FILLERS_IN_A_LARGE_GAP:
            break
