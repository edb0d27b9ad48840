"""What a process has used, as Linux counts it."""

from __future__ import annotations

import time
from pathlib import Path


def peak_mib(pid: int) -> float:
    return _field(f"/proc/{pid}/status", "VmHWM:") / 1024


def cpu_ms(pid: int) -> float:
    """The time that its threads have run, counted in nanoseconds rather than ticks."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e6


def idle_cpu(pid: int, seconds: float) -> float:
    """Milliseconds of CPU a second."""
    time.sleep(seconds / 10)  # The last call ends.
    before = cpu_ms(pid)
    time.sleep(seconds)
    return (cpu_ms(pid) - before) / seconds


def threads(pid: int) -> int:
    return _field(f"/proc/{pid}/status", "Threads:")


def bytes_read() -> int:
    return _field("/proc/self/io", "rchar:")


def _field(path: str, name: str) -> int:
    words = Path(path).read_text().split()
    return int(words[words.index(name) + 1])
