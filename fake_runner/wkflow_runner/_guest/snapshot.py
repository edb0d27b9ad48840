"""Readies the memory for the snapshot from which every instance starts."""

from __future__ import annotations

import gc
import os
import random
import sys
from types import CodeType
from typing import Any

import own_memory

_IMMORTAL = 5 << 28
"""The reference count that CPython never changes, where a word has 32 bits."""
_MOST_FILLERS = 200_000
_FILLERS_IN_A_LARGE_GAP = 4096

_fillers: list[object] = [None] * _MOST_FILLERS


def finish() -> None:
    _seed_in_one_call()
    gc.collect()
    _make_immortal()
    gc.freeze()  # Otherwise one full collection would take up an event's whole CPU time.
    _fill_small_gaps()


def _seed_in_one_call() -> None:
    """Each new instance seeds its generators, and Python would ask the host ten times for each."""
    seed = random.Random.seed

    def seed_briefly(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed(self, int.from_bytes(os.urandom(32), "big") if a is None else a, version)

    random.Random.seed = seed_briefly  # type: ignore[method-assign]
    random.seed = vars(random)["_inst"].seed


def _make_immortal() -> None:
    """An instance copies each page that it writes to, and using an object writes its count."""
    words, is_immortal = own_memory.view.cast("I"), vars(sys)["_is_immortal"]
    found = gc.get_objects()
    while found:
        one = found.pop()
        if not is_immortal(one):
            words[id(one) // 4 - 1] = _IMMORTAL
            found += gc.get_referents(one)
            if type(one) is dict:
                found += one
            elif type(one) is CodeType:
                found += (one.co_consts, one.co_names, one.co_name, one.co_qualname)


def _fill_small_gaps() -> None:
    """For the same reason, its new objects should lie together.

    The allocator uses the smallest gaps first. Once it hands out a long row, they are all gone.
    """
    last = in_a_row = 0
    for index in range(_MOST_FILLERS):
        filler = _fillers[index] = object()
        in_a_row = in_a_row + 1 if 0 < id(filler) - last <= 64 else 0
        last = id(filler)
        if in_a_row == _FILLERS_IN_A_LARGE_GAP:
            break
