"""The class ``script`` as it is built. Its observer is the actor ``outside/main``."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import Any

from wkflow._core.address import Address
from wkflow._core.call import Message
from wkflow_conformance._script import Script
from wkflow_runner._guest.host import GuestHost
from wkflow_runner._testing.stubs import Instruction


class DistantObserver:
    def begin_run(self) -> tuple[int, Sequence[Instruction]]:
        number, instructions = _tell("/run")
        return number, instructions

    def note_effect(self, name: str, key: str) -> int:
        calls, is_cut = _tell("/effect", name, key)
        if is_cut:
            os.abort()  # A real trap: the component gets no chance to record anything.
        return int(calls)


def _tell(path: str, *arguments: str) -> Any:
    # Not through `current`, which is only for steps.
    message = Message("POST", path, json.dumps(arguments).encode())
    return json.loads(GuestHost().call(Address("outside", "main"), message).body)


script = Script(DistantObserver())
