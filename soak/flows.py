"""What the runner process serves. Its working folder is the trial's."""

from __future__ import annotations

import threading

from wkflow_runner import Run
from wkflow_runner.orders import Ledger, Orders

orders = Orders(Ledger("ledger.db"))


def stuck(wf: Run, input: bytes) -> None:
    wf.step("never", threading.Event().wait)
