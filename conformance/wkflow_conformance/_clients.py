"""The clients under test: finding their drivers, building them, and starting them."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import itertools
import os
import re
import shlex
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path

import attrs

import wkflow
from wkflow_conformance._driver import Crash, Driver
from wkflow_conformance._files import InputError, Table, read_toml

DRIVERS_FOLDER = Path("conformance", "drivers")

_PYTHON_MODES = {"python": "blocking", "python-async": "async"}
_PYTHON_DRIVER = "wkflow_conformance._python.driver"
_RECORDING_DRIVER = "wkflow_conformance._python.recording"
_NAME = re.compile(r"\w[\w.+-]*", re.ASCII)
_NOT_SOURCES = frozenset(
    {".git", "__pycache__", ".zig-cache", "zig-out", "zig-pkg", "mutants.toml"}
)
_BUILDS = Path("build", "conformance")
_BUILD_TIMEOUT_S = 1200
_SHOWN_BUILD_LINES = 40


@attrs.frozen
class Client:
    """One column of the matrix: how its driver is built and run."""

    name: str
    run: tuple[str, ...]
    root: Path
    """Where ``sources`` are, and what ``{root}`` stands for."""
    folder: Path = Path()
    """Where its commands run, from the root."""
    build_folder: Path | None = None
    builds: tuple[tuple[str, ...], ...] = ()
    sources: tuple[str, ...] = ()
    env: Mapping[str, str] = attrs.field(factory=dict)
    known_failing: Mapping[str, str] = attrs.field(factory=dict)
    mutants_file: Path | None = None
    siblings: tuple[str, ...] = ()
    """The drivers that share its file of mutants, itself among them."""
    arguments: tuple[str, ...] = ()
    """What picks it on the command line."""
    records_calls: bool = False

    def source_files(self) -> Iterator[Path]:
        """Every file that its build may read, from the root."""
        return (path for path in self._source_paths() if (self.root / path).is_file())

    def source_links(self) -> Iterator[Path]:
        """Every link to a folder among its sources, such as npm makes for a local package."""
        for path in self._source_paths():
            is_listed = any(path == Path(source) for source in self.sources)  # So it is followed.
            if (self.root / path).is_symlink() and (self.root / path).is_dir() and not is_listed:
                yield path

    def _source_paths(self) -> Iterator[Path]:
        for source in self.sources:
            top = self.root / source
            if not top.exists():
                raise Crash(f"its manifest lists {source}, which is not in {self.root}")
            for path in sorted(top.rglob("*")) if top.is_dir() else [top]:
                relative = path.relative_to(self.root)
                is_product = relative.is_relative_to(_BUILDS)
                if not is_product and _NOT_SOURCES.isdisjoint(relative.parts):
                    yield relative

    def build(self) -> None:
        """Bring the driver up to date, or raise `Crash`. Other processes may do so at once."""
        if not self.builds or self.build_folder is None:
            return
        stamp = self.build_folder / "sources.sha256"
        with locked(self.build_folder):
            digest = self._digest()
            if stamp.exists() and stamp.read_text() == digest:
                return
            stamp.unlink(missing_ok=True)
            for command in self.builds:
                self._run_build([self._fill(word) for word in command])
            stamp.write_text(digest)

    def start(self, env: Mapping[str, str], timeout_s: float) -> Driver:
        """Start a driver in the environment ``env``, to which the manifest's is added."""
        command = [self._fill(word) for word in self.run]
        folder, env = self.root / self.folder, self._environment(env)
        return Driver(command, folder, env, timeout_s, records_calls=self.records_calls)

    def _run_build(self, command: list[str]) -> None:
        try:
            done = subprocess.run(
                command,
                cwd=self.root / self.folder,
                env=self._environment(os.environ),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=_BUILD_TIMEOUT_S,
            )
        except OSError as error:
            raise Crash(f"the build cannot run {command[0]}: {error.strerror}") from error
        except subprocess.TimeoutExpired as error:
            raise Crash(f"the build took over {error.timeout:g} s: {shlex.join(command)}") from None
        if done.returncode != 0:
            output = done.stdout.decode("utf-8", "replace").splitlines()[-_SHOWN_BUILD_LINES:]
            raise Crash(f"the build failed: {shlex.join(command)}", "\n".join(output))

    def _digest(self) -> str:
        digest = hashlib.sha256(repr((self.builds, self.env, self.root, sys.prefix)).encode())
        for path in self.source_files():
            digest.update(bytes(path) + hashlib.sha256((self.root / path).read_bytes()).digest())
        return digest.hexdigest()

    def _environment(self, base: Mapping[str, str]) -> dict[str, str]:
        path = sysconfig.get_path("scripts") + os.pathsep + base.get("PATH", os.defpath)
        return {**base, "PATH": path, **{key: self._fill(text) for key, text in self.env.items()}}

    def _fill(self, text: str) -> str:
        values = {"root": self.root, "build": self.build_folder, "python": sys.executable}
        return re.sub(r"\{(root|build|python)\}", lambda name: str(values[name[1]]), text)


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make a folder, and keep other runs of the suite out of it meanwhile."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / "lock").open("w")
    except OSError as error:
        raise InputError(f"cannot build in {folder}: {error.strerror}") from error
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def find_checkout(start: Path) -> Path | None:
    """The checkout that holds ``start``, or else the one that the suite is run from."""
    folders = [start, *start.parents, Path(__file__).resolve().parents[2]]
    return next((folder for folder in folders if (folder / DRIVERS_FOLDER).is_dir()), None)


def find_clients(checkout: Path | None) -> dict[str, Client]:
    """The Python clients, then those of every manifest in the checkout."""
    clients = {name: _python(name) for name in _PYTHON_MODES}
    for path in sorted((checkout / DRIVERS_FOLDER).glob("*/driver.toml")) if checkout else []:
        for client in read_manifest(path, checkout):
            if clients.setdefault(client.name, client) is not client:
                raise InputError(f"{path}: there is already a driver named {client.name}")
    # Native columns come first, and then their variants, such as c-wasm.
    return dict(sorted(clients.items(), key=lambda item: item[0].endswith("-wasm")))


def strangers_client(argument: str) -> Client:
    """The client of ``--driver NAME=COMMAND``."""
    name, _, command = argument.partition("=")
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"--driver {name}: cannot read its command: {error}") from error
    if not _NAME.fullmatch(name) or not words:
        raise InputError("--driver takes NAME=COMMAND, such as 'ruby=ruby driver.rb'")
    return Client(name, tuple(words), Path.cwd(), arguments=("--driver", argument))


def recording(client: Client) -> Client:
    """The client with a driver that tells what it sent and got, where it has such a driver."""
    if client.run[:3] != ("{python}", "-m", _PYTHON_DRIVER):
        return client
    run = tuple(_RECORDING_DRIVER if word == _PYTHON_DRIVER else word for word in client.run)
    return attrs.evolve(client, run=run, records_calls=True)


def _python(name: str) -> Client:
    return Client(
        name=name,
        # With -m the working folder is first on the path, so a mutant's copy is what is imported.
        run=("{python}", "-m", _PYTHON_DRIVER, _PYTHON_MODES[name]),
        root=Path(wkflow.__file__).parent.parent,
        sources=("wkflow",),
        mutants_file=Path(__file__).parent / "_python" / "mutants.toml",
        siblings=tuple(_PYTHON_MODES),
        arguments=("--client", name),
    )


def read_manifest(path: Path, checkout: Path | None = None) -> Iterator[Client]:
    """The drivers of a ``driver.toml``, which is in the checkout if one is given."""
    manifest = read_toml(path)
    home = path.parent.resolve()
    root = (home / manifest.text("root", str(checkout.resolve()) if checkout else ".")).resolve()
    if not home.is_relative_to(root):
        raise manifest.wrong("root", "a folder that holds this file")
    drivers = manifest.nested("drivers", {})
    manifest.finish()
    if not (names := tuple(drivers.names())):
        raise manifest.error("it declares no [drivers.NAME]")
    for name in names:
        table = Table(drivers.typed(name, dict), f"{path}: {name}")
        run, builds = table.array("run", of=str), table.array("build", [], of=list)
        if not _NAME.fullmatch(name):
            raise table.error("a driver's name is letters, digits and hyphens")
        if not all(words and all(isinstance(w, str) for w in words) for words in [run, *builds]):
            raise table.error("a command is a list of strings, with at least one")
        sources, env = table.array("sources", [], of=str), table.strings("env")
        if any(Path(source).is_absolute() or ".." in Path(source).parts for source in sources):
            raise table.wrong("sources", 'paths within the root, which the key "root" can move')
        words = "".join(itertools.chain(run, *builds, env, env.values()))
        if "\0" in words or any("=" in variable for variable in env):
            raise table.error("no command or variable can hold NUL, and no variable's name =")
        folder = home.relative_to(root)
        yield Client(
            name=name,
            run=tuple(run),
            root=root,
            folder=folder,
            build_folder=root / _BUILDS / name,
            builds=tuple(tuple(command) for command in builds),
            sources=(str(folder), *sources),
            env=env,
            known_failing=table.strings("known_failing"),
            mutants_file=path.with_name("mutants.toml"),
            siblings=names,
            arguments=("--client", name) if checkout else ("--manifest", str(path)),
        )
        table.finish()
