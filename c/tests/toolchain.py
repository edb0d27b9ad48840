"""Running compilers and what they build."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
C_DIR = ROOT / "c"
SOURCES = sorted((C_DIR / "src").glob("*.c"))
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]


def attempt(*command, cwd=None, **variables):
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    return subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=300
    )


def run(*command, **settings):
    """The standard output of a command that must succeed."""
    done = attempt(*command, **settings)
    assert done.returncode == 0, (
        f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}"
    )
    return done.stdout


def install(prefix, build, *options):
    run("cmake", "-S", C_DIR, "-B", build, "-G", "Ninja", "-DWKFLOW_WERROR=ON", *options)
    run("cmake", "--build", build, "--parallel", "2")
    run("cmake", "--install", build, "--prefix", prefix)
    return prefix


def package_flags(prefix, *options):
    (file,) = prefix.rglob("wkflow.pc")
    command = ("pkg-config", "--cflags", "--libs", *options, "wkflow")
    return run(*command, PKG_CONFIG_PATH=file.parent).split()


def library_dir(prefix):
    return next(prefix.rglob("libwkflow.so")).parent
