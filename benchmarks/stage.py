"""What the trials of one run share: sizes, folders, and things that are built once."""

from __future__ import annotations

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
BUILD = ROOT / "build/bench"

_LONGEST_COMMAND_S = 600


class StageError(Exception):
    """A program is missing, or failed."""


@dataclass(frozen=True)
class Sizes:
    seconds: float
    """How long a rate is measured."""
    calls: int
    steps: int
    instances: int
    input_bytes: int


FULL = Sizes(seconds=1.5, calls=2_000, steps=5_000, instances=100_000, input_bytes=16 * 2**20)
TINY = Sizes(seconds=0.05, calls=10, steps=20, instances=200, input_bytes=20_000)


@dataclass(frozen=True)
class Stage:
    folder: Path
    sizes: Sizes
    wanted: frozenset[str]
    """The measures of the chosen rows."""
    peers: Path
    """The Python that has the peers."""

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))


def output_of(*command: object, cwd: Path = ROOT) -> str:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words, cwd=cwd, capture_output=True, text=True, timeout=_LONGEST_COMMAND_S
        )
    except FileNotFoundError:
        raise StageError(f"there is no {words[0]}; `nox -s bench` sets everything up") from None
    if done.returncode != 0:
        raise StageError(f"{' '.join(words)} failed:\n{done.stderr[-4000:]}")
    return done.stdout
