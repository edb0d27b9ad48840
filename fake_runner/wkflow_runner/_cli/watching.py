"""Acting when files change, on a thread of its own."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path

_LOOK_EVERY_MS = 1000
"""Also with no news from the system: a step may have imported a module in another folder."""


class Watch:
    """Calls ``act`` when one of ``files()`` has changed since it was read, first at ``read_at``."""

    def __init__(
        self, files: Callable[[], set[Path]], act: Callable[[], None], read_at: float
    ) -> None:
        self.files = files
        self._act = act
        self._read_at = read_at
        self._stamps: dict[Path, tuple[float, int, int]] = {}

    def look(self) -> None:
        now, before = time.time(), self._stamps
        self._stamps = {file: _stamp(file) for file in self.files()}
        if any(
            stamp != before[file] if file in before else stamp[0] > self._read_at
            for file, stamp in self._stamps.items()
        ):
            self._read_at = now
            self._act()


@contextlib.contextmanager
def watching(watches: Sequence[Watch]) -> Iterator[None]:
    stop = threading.Event()
    is_waiting = threading.Lock()
    arguments = (watches, stop, is_waiting)
    threading.Thread(target=_watch, args=arguments, name="wkflow-reload", daemon=True).start()
    try:
        yield
    finally:
        stop.set()
        # Python may abort if it exits with a thread inside watchfiles. One in users' code is left.
        with is_waiting:
            pass


def _watch(watches: Sequence[Watch], stop: threading.Event, is_waiting: threading.Lock) -> None:
    while not stop.is_set():
        files = _all_files(watches)
        with contextlib.closing(_news_of(files, stop)) as news:
            while not stop.is_set() and _all_files(watches) == files:
                for watch in watches:
                    watch.look()
                with is_waiting:
                    if stop.is_set() or not next(news, False):
                        break


def _news_of(files: set[Path], stop: threading.Event) -> Generator[bool, None, None]:
    import watchfiles  # It is in the "runner" extra, which the other commands do not need.

    # Folders, because an editor saves by replacing a file. Not those below, which may be vast.
    real = {file.resolve() for file in files}
    folders = [folder for folder in {file.parent for file in real} if folder.is_dir()]
    with contextlib.suppress(FileNotFoundError):  # A build may remove its folder at any moment.
        for _ in watchfiles.watch(
            *folders,
            watch_filter=lambda _, path: path.endswith(".py") or Path(path) in real,
            recursive=False,
            stop_event=stop,
            rust_timeout=_LOOK_EVERY_MS,
            yield_on_timeout=True,
        ):
            yield True


def _all_files(watches: Sequence[Watch]) -> set[Path]:
    return {file for watch in watches for file in watch.files()}


def _stamp(file: Path) -> tuple[float, int, int]:
    try:
        status = file.stat()
    except OSError:
        return 0, 0, 0
    return status.st_ctime, status.st_mtime_ns, status.st_size
