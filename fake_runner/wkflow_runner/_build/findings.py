"""What works on the fake and would not in a component."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from wkflow_runner._build.scan import Scan

_NO_THREADS = "a component has no threads; use wf.map, or async steps"
_NO_PROCESSES = "a component cannot start a process"
_NO_SOCKETS = "a component has no sockets; use httpx"

_MISSING_MODULES = {
    "a component has no ssl; use httpx, whose TLS the host does": "ssl _ssl",
    "a component cannot load native code": "ctypes",
    _NO_PROCESSES: "multiprocessing",
    _NO_SOCKETS: "aiohttp requests urllib3",
    "a component's Python lacks it": "bz2 curses fcntl grp lzma mmap pwd resource syslog termios",
}
_FAILING_NAMES = {
    _NO_THREADS: """threading.Thread threading.Timer _thread.start_new_thread asyncio.to_thread
        concurrent.futures.ThreadPoolExecutor concurrent.futures.thread anyio.to_thread
        .run_in_executor""",
    _NO_PROCESSES: """subprocess os.system os.popen os.fork concurrent.futures.ProcessPoolExecutor
        asyncio.create_subprocess_exec asyncio.create_subprocess_shell""",
    _NO_SOCKETS: """socket.socket socket.create_connection asyncio.open_connection smtplib.SMTP
        urllib.request.urlopen http.client.HTTPConnection http.client.HTTPSConnection ftplib.FTP""",
    "a component's Python lacks it": "hashlib.pbkdf2_hmac hashlib.scrypt",
}


class Place(NamedTuple):
    module: str
    file: Path
    line: int

    def __str__(self) -> str:
        here = Path.cwd()
        file = self.file.relative_to(here) if self.file.is_relative_to(here) else self.file
        return f"{file}:{self.line} (module {self.module})"


class Finding(NamedTuple):
    place: Place
    text: str

    def __str__(self) -> str:
        return f"{self.place}: {self.text}"


class BuildError(Exception):
    """There is no component. The message says what the user can put right."""


def refusal(findings: Iterable[object]) -> str:
    lines = dict.fromkeys(f"  {finding}" for finding in findings)
    way_out = "Workers run any Python, native code included: see `wkflow-runner worker --help`."
    return "\n".join(["this would go wrong in a component:", *lines, way_out])


def why_unusable(module: str) -> str | None:
    return next((why for why, names in _MISSING_MODULES.items() if _is_in(module, names)), None)


def check_uses(module: str, file: Path, scan: Scan) -> Iterator[Finding]:
    """Judge the user's own code. A library may hold such code and never be asked to run it."""
    for name, line in scan.uses:
        place, shown = Place(module, file, line), name.lstrip(".")
        for why, names in _FAILING_NAMES.items():
            if _is_in(name, names):
                yield Finding(place, f"uses {shown}, but {why}")
    for line in scan.computed_imports:
        text = "imports a computed name; a component holds only modules that are named in full"
        yield Finding(Place(module, file, line), text)


def _is_in(name: str, names: str) -> bool:
    return any(name == each or name.startswith(f"{each}.") for each in names.split())
