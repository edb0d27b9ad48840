"""Built components, kept by the content of all that went into them."""

from __future__ import annotations

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO

import platformdirs

_BUILDS_KEPT = 24  # Each takes some 25 MB.


def cached(inputs: Iterable[bytes], make: Callable[[Path], None]) -> Path:
    """The file that ``make`` writes, which is called only if these inputs are new.

    Of the processes that want one build at the same time, one makes it and the others wait.
    """
    digest = hashlib.sha256()
    for part in inputs:
        digest.update(len(part).to_bytes(8, "big") + part)
    folder = platformdirs.user_cache_path("wkflow") / "builds"
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f"{digest.hexdigest()[:32]}.wasm"

    with file.with_suffix(".lock").open("w") as lock:
        _hold(lock)
        if not file.exists():
            replace(file, make)
    # Opening a lock has set its time, so this order is that of last use.
    for old in sorted(folder.glob("*.lock"), key=os.path.getmtime)[:-_BUILDS_KEPT]:
        old.with_suffix(".wasm").unlink(missing_ok=True)
        old.unlink(missing_ok=True)
    return file


def replace(file: Path, make: Callable[[Path], object]) -> None:
    """Give ``file`` what ``make`` writes, all at once. If that fails, the old file stays."""
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".wkflow-") as scratch:
        unfinished = Path(scratch, file.name)
        make(unfinished)
        unfinished.replace(file)


def _hold(lock: IO[str]) -> None:
    if sys.platform != "win32":  # There, the worst outcome is that both build.
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX)
