"""What a trial's runner serves as the class ``orders``."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from soak.ledger_server import serve_ledger
from wkflow_runner._build import build_workflow
from wkflow_runner.orders import Ledger

Served = Callable[[Path], AbstractContextManager[list[str]]]
"""Given the trial's folder, it gives the arguments of ``serve``."""

_BACKOFF_BASE_MS = 10
_MAX_ATTEMPTS = 1_000  # A kill inside a step spends one (R8).
_SETTINGS = ["--backoff-base-ms", str(_BACKOFF_BASE_MS), "--max-attempts", str(_MAX_ATTEMPTS)]


def example(folder: Path) -> AbstractContextManager[list[str]]:
    return contextlib.nullcontext(
        ["orders=soak.flows:orders", "stuck=soak.flows:stuck", *_SETTINGS]
    )


def saga(folder: Path) -> AbstractContextManager[list[str]]:
    return _with_ledger("soak.saga:order", folder)


def built_saga(folder: Path) -> AbstractContextManager[list[str]]:
    # As a lone module, so that the rest of this package stays out of the component.
    sys.path.append(str(Path(__file__).parent))
    try:
        return _with_ledger(str(build_workflow("saga", "order")), folder)
    finally:
        sys.path.pop()


@contextlib.contextmanager
def _with_ledger(workflow: str, folder: Path) -> Iterator[list[str]]:
    with serve_ledger(Ledger(folder / "ledger.db")) as address:
        env = folder / "orders.env"
        env.write_text(
            f"LEDGER_URL=http://{address}\n"
            f"WKFLOW_BACKOFF_BASE_MS={_BACKOFF_BASE_MS}\n"
            f"WKFLOW_MAX_ATTEMPTS={_MAX_ATTEMPTS}\n"
        )
        yield [f"orders={workflow}", f"--env=orders={env}", "--allow-outbound", address, *_SETTINGS]
