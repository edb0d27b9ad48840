"""Runs the Zig that is installed beside this Python, so one suite tests each supported release."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Kept between runs, so that only what has changed is built again.
CACHE = ROOT / "build/zig-cache"


class ZigError(Exception):
    """Zig failed, with what it printed."""


def zig(*arguments: object, cwd: Path) -> None:
    command = [sys.executable, "-m", "ziglang", *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode != 0:
        raise ZigError(done.stdout + done.stderr)
