"""Readies the memory for the snapshot from which every instance starts."""

from __future__ import annotations

import gc

_MOST_FILLERS = 200_000
_FILLERS_IN_A_LARGE_GAP = 4096

_fillers: list[object] = [None] * _MOST_FILLERS


def finish() -> None:
    gc.collect()
    gc.freeze()  # Otherwise one full collection would take up an event's whole CPU time.
    _fill_small_gaps()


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
