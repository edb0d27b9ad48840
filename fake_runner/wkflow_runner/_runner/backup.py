"""Copying a database that may be served. The copy is what a crash could have left."""

from __future__ import annotations

import shutil
import sqlite3
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

from wkflow._core.text import printable
from wkflow_runner._errors import DatabaseError
from wkflow_runner._store.opening import open_to_read
from wkflow_runner._wasm.components import folder_beside
from wkflow_runner._wasm.pausing import paused
from wkflow_runner._wasm.storage import sync

_ACTOR_FILES = "*.*.db"
_PASSES_BEFORE_THE_PAUSE = 2
"""Each leaves to the next only what has changed meanwhile, so that the pause is short."""
_FILE_TIME_SLACK_S = 2


def back_up(db: Path, copy: Path) -> None:
    """``copy`` appears only once it is whole, and replaces nothing. Raises `DatabaseError`."""
    open_to_read(db).close()
    actors, copied_actors = folder_beside(db), folder_beside(copy)
    try:
        for taken in (copy, Path(f"{copy}-wal"), copied_actors):
            if taken.exists():
                raise FileExistsError(f"{taken} already exists")
        with tempfile.TemporaryDirectory(prefix=".wkflow-backup-", dir=copy.parent) as folder:
            draft, draft_actors = Path(folder, "db"), Path(folder, "actors")
            with closing(_connect(db)) as source:
                if actors.exists():
                    _copy_actors(actors, draft_actors, source)
                _copy(source, draft)
            shutil.copymode(db, draft)
            if draft_actors.exists():
                for path in (*draft_actors.iterdir(), draft_actors):
                    sync(path)
                shutil.copymode(actors, draft_actors)
                draft_actors.rename(copied_actors)
            sync(draft)
            draft.rename(copy)
        sync(copy.parent)
    except (OSError, sqlite3.Error) as error:
        raise DatabaseError(printable(f"cannot back up {db} as {copy}: {error}")) from None


def _copy_actors(actors: Path, copies: Path, database: sqlite3.Connection) -> None:
    """This also fixes the moment at which ``database`` is read."""
    copies.mkdir()
    since = 0.0
    for _ in range(_PASSES_BEFORE_THE_PAUSE):
        began = time.time()
        for file in _changed(actors, since):
            with suppress(FileNotFoundError):
                shutil.copy(file, copies)
        since = began - _FILE_TIME_SLACK_S

    with paused(actors):
        # First, because Python workflows go on, and may hear what a component writes from now on.
        database.execute("BEGIN")
        database.execute("SELECT count(*) FROM sqlite_master").fetchall()
        for file in (*actors.glob("index.db"), *_changed(actors, since)):
            _copy_file(file, copies / file.name)
        kept = {file.name for file in actors.glob(_ACTOR_FILES)}
    for file in copies.glob(_ACTOR_FILES):
        if file.name not in kept:
            file.unlink()
            Path(f"{file}-wal").unlink(missing_ok=True)


def _changed(actors: Path, since: float) -> list[Path]:
    def has_changed(file: Path) -> bool:
        with suppress(FileNotFoundError):
            if Path(f"{file}-wal").stat().st_size:
                return True
        with suppress(FileNotFoundError):
            return file.stat().st_ctime >= since
        return False

    return list(filter(has_changed, actors.glob(_ACTOR_FILES)))


def _copy_file(file: Path, copy: Path) -> None:
    copy.unlink(missing_ok=True)
    try:
        with closing(_connect(file)) as source:
            _copy(source, copy)
        shutil.copymode(file, copy)
    except (OSError, sqlite3.Error):
        if file.exists():  # Otherwise the actor has just deleted itself.
            raise
    else:
        Path(f"{copy}-wal").touch()  # As after a crash, a runner indexes such an actor again.


def _connect(file: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True, isolation_level=None)


def _copy(source: sqlite3.Connection, copy: Path) -> None:
    with closing(sqlite3.connect(copy)) as target:
        target.execute("PRAGMA synchronous = OFF")  # Each file is synced at the end.
        source.backup(target)
