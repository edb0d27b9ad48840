"""``serve --reload``: each edit starts a new process, which takes over once its code has loaded."""

from __future__ import annotations

import argparse
import contextlib
import importlib.util
import multiprocessing
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path

import watchfiles

from wkflow._core.text import printable
from wkflow_runner._cli import components, development, setup
from wkflow_runner._cli.exits import CommandError, Exit, exit_despite_threads
from wkflow_runner._errors import DatabaseError
from wkflow_runner._http import bind
from wkflow_runner._log import log
from wkflow_runner._testing.server import show_reload_error

_TICK_MS = 50


def prepare(args: argparse.Namespace) -> None:
    """Settle the port, which every process will use."""
    if not (args.operands or args.stubs):
        raise CommandError("--reload needs a class of your own, such as refunds=shop:refund")
    with bind(args.host, args.port) as bound:
        args.port = bound.getsockname()[1]


def supervise(args: argparse.Namespace) -> Exit:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    # Closing the terminal must not leave the temporary database behind.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: stop.set())

    with tempfile.TemporaryDirectory(prefix="wkflow-") as folder:
        if args.db in (None, ":memory:"):
            args.db = str(Path(folder, "runner.db"))
        supervisor = _Supervisor(args)
        try:
            for has_changed in _changes(args, stop):
                supervisor.tick(has_changed)
        finally:
            supervisor.close()
    return Exit.OK


def _changes(args: argparse.Namespace, stop: threading.Event) -> Iterator[bool]:
    """Many times a second, whether a file has changed."""
    wasm = [one.partition("=")[2] for one in args.operands if components.is_component(one)]
    named = (*wasm, *args.stubs, *(file for _, file in args.env), args.front, args.front_env)
    files = {Path(name).resolve() for name in named if name}
    folders = {Path.cwd(), *(file.parent for file in files), *_code_folders(args.operands)}
    is_python = watchfiles.PythonFilter()
    for changes in watchfiles.watch(
        *filter(Path.is_dir, folders),
        watch_filter=lambda change, path: is_python(change, path) or Path(path) in files,
        stop_event=stop,
        rust_timeout=_TICK_MS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    ):
        yield bool(changes)


def _code_folders(operands: list[str]) -> Iterator[Path]:
    """Where the workflows' packages are, which need not be in the working directory."""
    for operand in operands:
        package = operand.partition("=")[2].partition(":")[0].partition(".")[0]
        if not components.is_component(operand) and package.isidentifier():
            spec = importlib.util.find_spec(package)
            if spec and spec.submodule_search_locations:
                yield from map(Path, spec.submodule_search_locations)
            elif spec and spec.origin:
                yield Path(spec.origin).parent


class _Supervisor:
    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self._serving: _Child | None = None
        self._loading: _Child | None = None
        self._has_served = False

    def tick(self, has_changed: bool) -> None:
        # The first process starts only now, so that no edit falls between its load and the watch.
        if has_changed or not (self._has_served or self._loading):
            if self._loading:
                self._loading.kill()
            self._loading = _Child(self._args, is_first=not self._has_served)
        elif self._loading and self._loading.pipe.poll():
            loaded, self._loading = self._loading, None
            if error := self._take_over(loaded):
                loaded.kill()
                self._report(error)
        elif self._serving and self._serving.pipe.poll():
            raise CommandError(self._serving.error())

    def close(self) -> None:
        if self._loading:
            self._loading.kill()
        if self._serving:
            self._serving.stop()

    def _take_over(self, loaded: _Child) -> str | None:
        if error := loaded.error():
            return error
        if self._serving:
            self._serving.stop()
            self._serving = None
        loaded.tell(None)
        if error := loaded.error():
            return error
        if self._has_served:
            log.info("reloaded")
        self._serving, self._has_served = loaded, True
        return None

    def _report(self, error: str) -> None:
        if not self._has_served:
            raise CommandError(error)
        outcome = "the old code goes on serving" if self._serving else "nothing is served"
        lines = "\n  | ".join(map(printable, error.split("\n")))
        log.error("did not reload, so %s: %s", outcome, lines)
        if self._serving:
            self._serving.tell(error)


class _Child:
    """A process that serves until its pipe is closed, so it never outlives its supervisor.

    It sends an error or None twice: when it has loaded the code, and when it serves. Between the
    two it waits for None. Whatever it gets after that is the error of a later edit.
    """

    def __init__(self, args: argparse.Namespace, *, is_first: bool) -> None:
        spawning = multiprocessing.get_context("spawn")
        self.pipe, theirs = spawning.Pipe()
        self._process = spawning.Process(target=_serve, args=(args, theirs, is_first))
        self._process.start()
        theirs.close()

    def error(self) -> str | None:
        try:
            error: str | None = self.pipe.recv()
        except (EOFError, OSError):
            self._process.join()
            return f"the runner's process ended with the status {self._process.exitcode}"
        return error

    def tell(self, message: str | None) -> None:
        with contextlib.suppress(OSError):  # The next read reports that it has ended.
            self.pipe.send(message)

    def stop(self) -> None:
        self.pipe.close()
        self._process.join()

    def kill(self) -> None:
        self._process.kill()
        self.stop()


def _serve(args: argparse.Namespace, pipe: Connection, is_first: bool) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # The supervisor gets Ctrl-C too.
    # Python trusts cached code if its source has the same size and the same whole second.
    sys.dont_write_bytecode = True
    with contextlib.suppress(OSError):
        sys.stdin = open(0, closefd=False)  # noqa: SIM115  # For breakpoint().
    try:
        with contextlib.ExitStack() as stack:
            with setup.starting(args):
                loaded = development.load(args)
                pipe.send(None)
                pipe.recv()
                _, server = stack.enter_context(development.serving(args, loaded))
            if is_first:
                print(f"listening on {server.url}", flush=True)
            pipe.send(None)
            while True:
                show_reload_error(server, pipe.recv())
    except (EOFError, ConnectionError):
        pass
    except (CommandError, DatabaseError) as error:
        pipe.send(str(error))
    exit_despite_threads(Exit.OK)
