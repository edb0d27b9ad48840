"""What a trial's runner serves as the class ``orders``."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from soak.ledger_server import serve_ledger
from soak.process import TOKENS
from wkflow_runner._build import build_gateway, build_keeper, build_workflow
from wkflow_runner.orders import Ledger

Served = Callable[[Path], AbstractContextManager[list[str]]]
"""Given the trial's folder, it gives the arguments of ``serve``."""

_BACKOFF_BASE_MS = 10
_MAX_ATTEMPTS = 1_000  # A kill inside a step spends one (R8).
RETRIES = [f"--backoff-base-ms={_BACKOFF_BASE_MS}", f"--max-attempts={_MAX_ATTEMPTS}"]
SAGA = "orders=soak.saga:order"


def example(folder: Path) -> AbstractContextManager[list[str]]:
    return contextlib.nullcontext(
        [
            "orders=soak.flows:orders",
            "stuck=soak.flows:stuck",
            "--production",
            "--stop-timeout-ms=1000",
            *RETRIES,
        ]
    )


def saga(folder: Path) -> AbstractContextManager[list[str]]:
    return _with_ledger(SAGA, folder)


def built_saga(folder: Path) -> AbstractContextManager[list[str]]:
    # As a lone module, so that the rest of this package stays out of the component.
    sys.path.append(str(Path(__file__).parent))
    try:
        return _with_ledger(f"orders={build_workflow('saga', 'order')}", folder)
    finally:
        sys.path.pop()


@contextlib.contextmanager
def keeper(folder: Path) -> Iterator[list[str]]:
    """Behind the gateway. The ledger and its ``orders.env`` are for the workers."""
    settings = {**TOKENS, "WKFLOW_CLASSES": "orders"}
    (folder / "front.env").write_text("".join(f"{name}={to}\n" for name, to in settings.items()))
    front = [f"--front={build_gateway()}", "--front-env=front.env", "--token="]
    with _with_ledger(SAGA, folder):
        yield [f"orders={build_keeper()}", *front]


@contextlib.contextmanager
def _with_ledger(operand: str, folder: Path) -> Iterator[list[str]]:
    with serve_ledger(Ledger(folder / "ledger.db")) as address:
        env = folder / "orders.env"
        env.write_text(
            f"LEDGER_URL=http://{address}\n"
            f"WKFLOW_BACKOFF_BASE_MS={_BACKOFF_BASE_MS}\n"
            f"WKFLOW_MAX_ATTEMPTS={_MAX_ATTEMPTS}\n"
        )
        yield [operand, f"--env=orders={env}", "--allow-outbound", address, *RETRIES]
