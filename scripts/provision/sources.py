"""Where tools come from: PyPI, conda-forge and Debian. All but Debian's stay inside .venv."""

from __future__ import annotations

import functools
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VENV = ROOT / ".venv"
BIN = VENV / "bin"
TOOLS = VENV / "tools"

PIP = "pip==26.3.1"


class Missing(Exception):
    """Something that only the user can do. The message says what."""


def say(message: str) -> None:
    print(f"setup: {message}", file=sys.stderr, flush=True)


def run(*command: str | Path, **env: str) -> bool:
    """Run a command, and show what it printed only if it fails."""
    done = subprocess.run(
        command,
        cwd=ROOT,
        env=os.environ | env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if done.returncode != 0:
        say(f"this failed: {shlex.join(map(str, command))}")
        print(done.stdout.decode(errors="replace")[-4000:], file=sys.stderr)
    return done.returncode == 0


def ask(*command: str | Path) -> str:
    """What a command prints, or nothing if it is absent or fails."""
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    except OSError:
        return ""
    return done.stdout.strip() if done.returncode == 0 else ""


def shim(name: str, *command: str | Path) -> None:
    """Make ``name`` in .venv/bin run a command."""
    path = BIN / name
    path.unlink(missing_ok=True)
    path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    path.chmod(0o755)


def from_pypi(name: str, *requirements: str) -> None:
    """Install into .venv, unless that was done for this checkout's present pyproject.toml."""
    stamp = VENV / f"installed-{name}"
    wanted = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    say(f"installing the Python packages for {name}")
    if not run(BIN / "python", "-m", "pip", "install", *requirements):
        raise Missing("mend what pip reports above")
    stamp.write_text(wanted)


def make_venv() -> None:
    stamp = VENV / "made-at"
    if stamp.exists() and stamp.read_text() == str(VENV) and (BIN / "python").exists():
        return
    # A venv holds its own path, so one that was moved with its checkout is made again.
    clear = ["--clear"] if stamp.exists() else []
    say("making .venv")
    if not ask(sys.executable, "-m", "ensurepip", "--version"):
        from_debian("python3-venv")
    if not run(sys.executable, "-m", "venv", *clear, VENV):
        raise Missing("install Python's venv module (Debian: python3-venv)")
    if not run(BIN / "python", "-m", "pip", "install", PIP):  # Older ones know no --group.
        raise Missing("mend what pip reports above")
    stamp.write_text(str(VENV))


def from_conda_forge(name: str, package: str) -> Path | None:
    """Install a package in a folder of its own, and return that folder's bin."""
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if conda is None:
        return None
    say(f"installing {package} from conda-forge")
    prefix = TOOLS / name
    shutil.rmtree(prefix, ignore_errors=True)
    created = run(
        conda, "create", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge", package
    )
    return prefix / "bin" if created else None


def from_debian(*packages: str) -> bool:
    """Install system packages: as root, or through sudo in CI. A user's sudo is left to them."""
    apt = _apt()
    if apt is None:
        return False
    say(f"installing {' '.join(packages)} with apt-get")
    wait = "-oDPkg::Lock::Timeout=600"  # A machine that has just started may be updating itself.
    return run(*apt, wait, "install", "-y", "--no-install-recommends", *packages)


@functools.cache
def _apt() -> tuple[str, ...] | None:
    apt: tuple[str, ...] = ("env", "DEBIAN_FRONTEND=noninteractive", "apt-get")
    if not shutil.which("apt-get"):
        return None
    if os.geteuid() != 0:
        if not (os.environ.get("CI") and shutil.which("sudo")):
            return None
        apt = ("sudo", "-n", *apt)
    run(*apt, "update")
    return apt
