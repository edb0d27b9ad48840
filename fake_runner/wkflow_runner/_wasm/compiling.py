"""Turns a component into machine code, which the user's cache folder keeps by content."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import platform
import tempfile
import threading
import time
import zlib
from concurrent import futures
from pathlib import Path

import platformdirs
import wasmtime
from wasmtime.component import Component

from wkflow_runner._log import escape_for_log, log
from wkflow_runner._wasm.component import ComponentError
from wkflow_runner._wasm.limits import MIB

_MAGIC = b"\0asm"
_CORE_MODULE = _MAGIC + b"\1\0\0\0"
_CACHE_BYTES = 2048 * MIB
_PROGRESS_EVERY_S = 5


@functools.cache
def engine() -> wasmtime.Engine:
    config = wasmtime.Config()
    config.consume_fuel = True
    # By default a trap is a signal, which kills the process once anything, such as pytest's
    # faulthandler, has replaced wasmtime's handlers.
    config.signals_based_traps = False
    return wasmtime.Engine(config)


def cache_folder() -> Path:
    return platformdirs.user_cache_path("wkflow") / "compiled"


def compiled(path: Path) -> tuple[Component, str]:
    """The component in a file, and the digest of that file."""
    wasm = path.read_bytes()
    if wasm.startswith(_CORE_MODULE):
        raise ComponentError("it is a core module, not a component: wrap it with `jco new`")
    if not wasm.startswith(_MAGIC):
        raise ComponentError("it is not WebAssembly")
    digest = hashlib.sha256(wasm).hexdigest()
    key = f"{digest[:32]}-{platform.machine()}"
    component = _from_cache(key)
    if component is None:
        component = _compile(path, wasm)
        try:
            _save(key, component.serialize())
        except OSError as error:
            log.warning("compiled code is not kept for the next start: %s", error)
    return component, digest


def _from_cache(key: str) -> Component | None:
    for file in cache_folder().glob(f"{key}-*"):
        # wasmtime refuses code for another version or processor, but would run damaged code.
        with contextlib.suppress(OSError, wasmtime.WasmtimeError):
            if file.name == _file_name(key, file.read_bytes()):
                component = Component.deserialize_file(engine(), str(file))
                with contextlib.suppress(OSError):
                    os.utime(file)
                return component
        with contextlib.suppress(OSError):
            file.unlink()
    return None


def _file_name(key: str, code: bytes | bytearray) -> str:
    return f"{key}-{zlib.crc32(code):08x}"


def _compile(path: Path, wasm: bytes) -> Component:
    """Compile on a thread, so that this one can show progress and be interrupted."""
    outcome: futures.Future[Component] = futures.Future()

    def work(engine: wasmtime.Engine) -> None:
        try:
            outcome.set_result(Component(engine, wasm))
        except Exception as error:
            cause = escape_for_log(str(error).strip().splitlines()[-1].strip())
            outcome.set_exception(ComponentError(f"it is not a valid component: {cause}"))

    name, began = escape_for_log(path.name), time.monotonic()
    log.info("compiling %s (%.1f MB); later starts use the cache", name, len(wasm) / 1e6)
    threading.Thread(target=work, args=[engine()], name="wkflow-compile", daemon=True).start()
    while not futures.wait([outcome], _PROGRESS_EVERY_S).done:
        log.info("still compiling %s, after %.0f s", name, time.monotonic() - began)
    return outcome.result()


def _save(key: str, code: bytearray) -> None:
    """Add a file whole or not at all, and remove the least used once the cache is full."""
    folder = cache_folder()
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as unfinished:
        unfinished.write(code)
    Path(unfinished.name).replace(folder / _file_name(key, code))
    with contextlib.suppress(FileNotFoundError):  # Another process is doing the same.
        total = 0
        for file in sorted(folder.iterdir(), key=lambda file: -file.stat().st_mtime):
            total += file.stat().st_size
            if total > _CACHE_BYTES:
                file.unlink()
