"""Errands as a table and a call hold them: a few in JSON, and beside them at most one payload."""

from __future__ import annotations

import json
from collections.abc import Sequence

from wkflow._core.address import Address
from wkflow_runner._guest.sql import Write
from wkflow_runner._instance.records import Errand

_ERRANDS_IN_A_PARCEL = 16  # Their JSON must fit in a header.


def packed(errands: Sequence[Errand], due_at: int) -> list[Write]:
    small = [errand for errand in errands if not errand.payload]
    parcels = [[errand] for errand in errands if errand.payload]
    for start in range(0, len(small), _ERRANDS_IN_A_PARCEL):
        parcels.append(small[start : start + _ERRANDS_IN_A_PARCEL])
    return [
        (
            "INSERT INTO wkflow_parcels VALUES (NULL, ?, 0, ?, ?)",
            (due_at, json.dumps([(*e[:3], e.parent) for e in parcel]), parcel[0].payload),
        )
        for parcel in parcels
    ]


def unpacked(errands: str, payload: bytes) -> list[Errand]:
    return [
        Errand(action, Address(*target), event, payload, parent and Address(*parent))
        for action, target, event, parent in json.loads(errands)
    ]
