"""A driver's process, and the conversation with it. Nothing that it does may harm the suite."""

from __future__ import annotations

import contextlib
import json
import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from wkflow._core.text import printable
from wkflow_conformance._cases.loading import FEATURES
from wkflow_conformance._cases.outcomes import Outcome
from wkflow_conformance._files import InputError, Table

_PROTOCOL = 1
_LONGEST_LINE_BYTES = 80 * 2**20  # Twice the hex of the largest body, and more.
_SHOWN_STDERR_BYTES = 3000
_EXIT_GRACE_S = 2.0


class Crash(Exception):
    """The driver exited, hung or printed junk. Its process has been ended."""

    def __init__(self, problem: str, stderr: str = "", *, hung: bool = False) -> None:
        super().__init__(problem)
        self.stderr = stderr
        self.hung = hung


class Driver:
    """One running driver, for one thread at a time."""

    def __init__(
        self,
        command: Sequence[str],
        folder: Path,
        env: Mapping[str, str],
        timeout_s: float,
        *,
        records_calls: bool = False,
    ) -> None:
        self._records_calls = records_calls
        self._calls: list[tuple[str, str]] = []
        self._timeout_s = timeout_s
        self._unread = bytearray()
        with contextlib.ExitStack() as resources:
            self._stderr = resources.enter_context(tempfile.TemporaryFile())
            try:
                self._process = subprocess.Popen(
                    command,
                    cwd=folder,
                    env=env,
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=self._stderr,
                    start_new_session=True,  # So that its own children can be ended with it.
                )
            except OSError as error:
                raise Crash(f"cannot run {command[0]}: {error.strerror}") from error
            assert self._process.stdin
            assert self._process.stdout
            self._stdin = resources.enter_context(self._process.stdin)
            self._stdout = resources.enter_context(self._process.stdout)
            self._resources = resources.pop_all()
        os.set_blocking(self._stdin.fileno(), False)

        (line,) = self._exchange(b"", 1)
        with self._reading(line) as greeting:
            if greeting.typed("protocol", int) != _PROTOCOL:
                raise greeting.error(f"protocol must be {_PROTOCOL}")
            self.features = frozenset(greeting.array("features", of=str))
            if not self.features <= set(FEATURES):
                raise greeting.error(f"the features are {', '.join(FEATURES)}")
            self.max_body_bytes: int | None = greeting.typed("max_body_bytes", int, None)
            self.max_body_reason: str = greeting.text("max_body_reason", "no reason given")

    @property
    def is_open(self) -> bool:
        return not self._stdout.closed

    def ask(self, request: Mapping[str, str], replies: int = 1) -> list[Outcome]:
        # No value needs an escape, and json.dumps would scan 34 MB to find that out.
        pairs = ",".join(f'"{key}":"{value}"' for key, value in request.items())
        outcomes = []
        for line in self._exchange(f"{{{pairs}}}\n".encode(), replies):
            with self._reading(line) as reply:
                outcomes.append(_outcome(reply))
                if self._records_calls:
                    self._calls += [(c["sent"], c["got"]) for c in reply.array("calls", [])]
        return outcomes

    def take_calls(self) -> list[tuple[str, str]]:
        """What the client sent and got since this was last asked, if its driver records that."""
        calls, self._calls = self._calls, []
        return calls

    def close(self) -> None:
        if self.is_open:
            self._stdin.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_GRACE_S)
            self.kill()
            self._process.wait()
            self._resources.close()

    def kill(self) -> None:
        """Safe from any thread. The thread that is talking to the driver gets a `Crash`."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def _exchange(self, request: bytes, count: int) -> list[bytes]:
        """Write and read at once, so that a driver which does neither cannot block the suite."""
        deadline = time.monotonic() + self._timeout_s
        unsent, lines_read = memoryview(request), 0
        with selectors.DefaultSelector() as selector:
            selector.register(self._stdout, selectors.EVENT_READ)
            if unsent:
                selector.register(self._stdin, selectors.EVENT_WRITE)
            while lines_read < count:
                left = deadline - time.monotonic()
                if left <= 0:
                    raise self._crash(f"the driver hung for {self._timeout_s:g} s", hung=True)
                for key, _ in selector.select(left):
                    if key.fileobj is self._stdout:
                        lines_read += self._read()
                    elif not (unsent := self._write(unsent)):
                        selector.unregister(self._stdin)
        *lines, extra = bytes(self._unread).split(b"\n", count)
        self._unread.clear()
        if extra or unsent:
            raise self._crash(f"the driver printed junk: {_excerpt(lines[0] + b' ' + extra)}")
        return lines

    def _write(self, unsent: memoryview) -> memoryview:
        try:
            return unsent[self._stdin.write(unsent) or 0 :]
        except BrokenPipeError:
            return unsent[:0]  # Reading will tell how the driver ended.

    def _read(self) -> int:
        """Read what has come, and count the lines that it ends."""
        chunk = self._stdout.read(2**20)
        if not chunk:
            raise self._crash(f"the driver {self._ending()}")
        self._unread += chunk
        if len(self._unread) > _LONGEST_LINE_BYTES:
            raise self._crash(f"the driver printed junk with no end: {_excerpt(self._unread)}")
        return chunk.count(b"\n")

    def _ending(self) -> str:
        try:
            status = self._process.wait(_EXIT_GRACE_S)
        except subprocess.TimeoutExpired:
            return "closed its output"
        if status < 0:
            return f"was ended by signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"

    @contextlib.contextmanager
    def _reading(self, line: bytes) -> Iterator[Table]:
        try:
            fields = json.loads(line)
            if not isinstance(fields, dict):
                raise ValueError("it is not an object")
            yield Table(fields, "in its reply")
        except (ValueError, RecursionError, InputError) as error:
            reason = "it is not JSON" if isinstance(error, json.JSONDecodeError) else error
            raise self._crash(f"the driver printed junk ({reason}): {_excerpt(line)}") from None

    def _crash(self, problem: str, *, hung: bool = False) -> Crash:
        self.kill()
        self._process.wait()
        size = self._stderr.seek(0, os.SEEK_END)
        self._stderr.seek(max(0, size - _SHOWN_STDERR_BYTES))
        stderr = self._stderr.read().decode("utf-8", "replace").strip()
        self._resources.close()
        return Crash(problem, stderr, hung=hung)


def _outcome(reply: Table) -> Outcome:
    def optional(key: str, convert: Any) -> Any:
        return convert(reply.text(key)) if key in reply else None

    outcome: Outcome = {"result": reply.text("result")}
    if outcome["result"] == "status":
        outcome["state"] = reply.text("state")
        outcome["wake_at"] = optional("wake_at", int)
        outcome["waiting_for"] = [bytes.fromhex(n) for n in reply.array("waiting_for", of=str)]
        outcome["output"] = optional("output", bytes.fromhex)
        outcome["error"] = optional("error", bytes.fromhex)
        outcome["positions"] = int(reply.text("positions"))
        outcome["is_held"] = reply.flag("is_held", False) or None
        outcome |= reply.present({"reached": bool})
    elif outcome["result"] == "progress":
        outcome["progress"] = optional("progress", bytes.fromhex)
    elif outcome["result"] == "output":
        outcome["output"] = bytes.fromhex(reply.text("output"))
    elif outcome["result"] == "failed":
        outcome["state"] = reply.text("state")
        outcome["message"] = bytes.fromhex(reply.text("message"))
    elif outcome["result"] == "error":
        outcome["kind"] = reply.text("kind")
        outcome["status"] = reply.typed("status", int)
        outcome["message"] = bytes.fromhex(reply.text("message"))
        outcome["undelivered"] = reply.flag("undelivered")
    elif outcome["result"] == "rejected":
        outcome["message"] = bytes.fromhex(reply.text("message"))
    elif outcome["result"] != "ok":
        raise reply.error("result must be ok, status, progress, output, failed, error or rejected")
    return outcome


def _excerpt(output: bytes | bytearray) -> str:
    return printable(bytes(output[:200]))
