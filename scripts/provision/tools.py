"""Each tool that the project needs: how to tell that it is there, and how to get it."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from provision.sources import (
    BIN,
    ROOT,
    TOOLS,
    Missing,
    ask,
    from_conda_forge,
    from_debian,
    from_pypi,
    run,
    say,
    shim,
)

PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14")
OLDEST_GO = 24
OLDEST_GO_FOR_TESTS = 25  # The first with testing/synctest.
OLDEST_NODE = 20
OLDEST_RUST = 91  # The first whose cargo can share one build folder between crates.
RUST = "1.96.0"
ACTIONLINT = "1.7.12"
NGINX = "1.31.1"
JCO = "1.42.0"
TEMPORAL = "1.7.0"
STATICCHECK = ("2026.1", "v0.7.0")
STATICCHECK_FOR_NEWER_GO = ("2026.2.2", "v0.8.2")


def runner() -> None:
    """The client and the fake runner."""
    from_pypi("runner", "-e", ".[runner]")


def wasm() -> None:
    """The fake runner, with wasmtime to serve components."""
    from_pypi("wasm", "-e", ".[wasm]")


def dev() -> None:
    """The whole project, and the development tools that are Python packages."""
    from_pypi("dev", "-e", ".[conformance,build,otel]", "--group", "dev")


def native() -> None:
    """A C and C++ compiler, CMake, the headers of libcurl and Jansson, and Zig."""
    from_pypi("native", "--group", "native")
    shim("zig", BIN / "python", "-m", "ziglang")
    _system("gcc, g++ and make", lambda: _on_path("gcc", "g++", "make"), "build-essential")
    _system("pkg-config", lambda: _on_path("pkg-config"), "pkg-config")
    _system(
        "libcurl's headers",
        lambda: bool(ask("pkg-config", "--modversion", "libcurl")),
        "libcurl4-openssl-dev",
    )
    _system(
        "Jansson's headers",
        lambda: bool(ask("pkg-config", "--modversion", "jansson")),
        "libjansson-dev",
    )


def go(oldest: int = OLDEST_GO) -> None:
    """The Go on PATH, or one from conda-forge or Debian."""
    if _go_minor() >= oldest:
        return
    folder = from_conda_forge("go", "go-nocgo=1.26")
    if folder is None and from_debian(f"golang-1.{oldest}-go"):
        folder = Path(f"/usr/lib/go-1.{oldest}/bin")
    if folder is None:
        raise Missing(f"install Go 1.{oldest} or later")
    # The race detector needs cgo, which conda-forge's build leaves off.
    script = 'export CGO_ENABLED="${CGO_ENABLED-1}" CC="${CC-gcc}"; unset GOROOT; exec "$0" "$@"'
    shim("go", "sh", "-c", script, folder / "go")
    shim("gofmt", folder / "gofmt")


def staticcheck() -> None:
    """A Go that can run the tests, and its linter."""
    go(OLDEST_GO_FOR_TESTS)
    # It must be as new as the Go whose code it reads. conda-forge's saves a minute of building.
    is_go_old_enough = _go_minor() <= 26
    release, module = STATICCHECK if is_go_old_enough else STATICCHECK_FOR_NEWER_GO
    if release in ask(BIN / "staticcheck", "-version"):
        return
    if is_go_old_enough and (folder := from_conda_forge("staticcheck", f"staticcheck={release}")):
        shim("staticcheck", folder / "staticcheck")
    else:
        _go_install(f"honnef.co/go/tools/cmd/staticcheck@{module}")


def actionlint() -> None:
    """The checker of GitHub Actions workflows."""
    if ACTIONLINT in ask(BIN / "actionlint", "-version"):
        return
    if folder := from_conda_forge("actionlint", f"actionlint={ACTIONLINT}"):
        shim("actionlint", folder / "actionlint")
    else:
        go()
        _go_install(f"github.com/rhysd/actionlint/cmd/actionlint@v{ACTIONLINT}")


def node() -> None:
    """The Node.js and npm on PATH, or those of conda-forge."""
    if _number(r"v(\d+)", ask("node", "--version")) < OLDEST_NODE or not _on_path("npm"):
        folder = from_conda_forge("node", "nodejs=22")
        if folder is None:
            raise Missing(f"install Node.js {OLDEST_NODE} or later, with npm")
        shim("node", folder / "node")
        shim("npm", folder / "npm")


def typescript() -> None:
    """Node.js, and the compiler and linter that typescript/package.json pins."""
    node()
    package = ROOT / "typescript"
    if not ask("npm", "ls", "--prefix", package):  # It fails unless each pin is installed.
        say("installing TypeScript's tools from npm")
        if not run("npm", "install", "--prefix", package, "--no-package-lock", "--ignore-scripts"):
            raise Missing("mend what npm reports above")
    if not ask(BIN / "tsc", "--version"):
        shim("tsc", package / "node_modules/.bin/tsc")


def rust() -> None:
    """The Rust on PATH, or conda-forge's, with clippy, rustfmt and the client's dependencies."""
    _system("a C compiler", lambda: _on_path("cc"), "build-essential")
    is_complete = all(ask("cargo", tool, "--version") for tool in ("clippy", "fmt"))
    if _number(r"cargo 1\.(\d+)", ask("cargo", "--version")) < OLDEST_RUST or not is_complete:
        folder = from_conda_forge("rust", f"rust={RUST}")
        if folder is None:
            raise Missing(f"install Rust 1.{OLDEST_RUST} or later, with clippy and rustfmt")
        for name in ("cargo", "cargo-clippy", "cargo-fmt", "rustc", "rustdoc", "rustfmt"):
            shim(name, folder / name)
    if not run("cargo", "fetch", "--manifest-path", "rust/Cargo.toml"):
        raise Missing("mend what cargo reports above")


def jco() -> None:
    """The tool that turns a WebAssembly module into a component, and Node.js to run it."""
    node()
    if ask(BIN / "jco", "--version") != JCO:
        say("installing jco from npm")
        if not run("npm", "install", "--prefix", TOOLS / "jco", f"@bytecodealliance/jco@{JCO}"):
            raise Missing("mend what npm reports above")
        shim("jco", TOOLS / "jco/node_modules/.bin/jco")


def chromium() -> None:
    """The browser that the inspector is tested in."""
    for other in ("chromium-browser", "google-chrome"):
        if not _on_path("chromium") and (path := shutil.which(other)):
            shim("chromium", path)
    _system("Chromium", lambda: _on_path("chromium"), "chromium")


def nginx() -> None:
    """The proxy that the deployment page's TLS settings are tested in."""
    if _on_path("nginx"):
        return
    if folder := from_conda_forge("nginx", f"nginx={NGINX}"):
        shim("nginx", folder / "nginx")
    else:
        _system("nginx", Path("/usr/sbin/nginx").exists, "nginx-light")
        shim("nginx", "/usr/sbin/nginx")


def curl() -> None:
    """The command that the control API's page is written in."""
    _system("curl", lambda: _on_path("curl"), "curl")


def pythons() -> None:
    """Every supported Python, for tox, as links in .venv/tools/pythons."""
    links = TOOLS / "pythons"
    links.mkdir(parents=True, exist_ok=True)
    for version in PYTHONS:
        link = links / f"python{version}"
        if not link.exists():
            link.unlink(missing_ok=True)
            link.symlink_to(_python(version))


def libfuzzer() -> None:
    """clang and its fuzzing runtime."""
    _system("clang", lambda: _on_path("clang"), "clang")
    runtime = Path(ask("clang", "-print-resource-dir"))
    _system(
        "clang's libFuzzer runtime",
        lambda: any(runtime.glob("lib/*/libclang_rt.fuzzer*")),
        f"libclang-rt-{_number(r'([0-9]+)', ask('clang', '-dumpversion'))}-dev",
    )


def temporal() -> None:
    """Temporal's dev server, which the benchmarks compare against."""
    # This build does not report its own version.
    if (BIN / "temporal").exists() and any(TOOLS.glob(f"temporal/conda-meta/*-{TEMPORAL}-*")):
        return
    folder = from_conda_forge("temporal", f"temporalio-cli={TEMPORAL}")
    if folder is None:
        raise Missing("install micromamba, which can get Temporal's command")
    shim("temporal", folder / "temporal")


def _python(version: str) -> str:
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    # In a container or under sudo, PYENV_ROOT may be another user's.
    built = pyenv.glob(f"versions/{version}.*/bin/python") if os.access(pyenv, os.R_OK) else ()
    # A pyenv shim is on PATH even for a version that it will not run, so each one is tried.
    for candidate in (Path(f"python{version}"), *built):
        if path := ask(candidate, "-c", "import os, sys; print(os.path.realpath(sys.executable))"):
            return path
    if folder := from_conda_forge(f"python{version}", f"python={version}"):
        return str(folder / f"python{version}")
    raise Missing(f"install Python {version}, or micromamba, which can get it")


def _system(what: str, is_there: Callable[[], bool], debian_package: str) -> None:
    if not is_there() and not (from_debian(debian_package) and is_there()):
        raise Missing(f"install {what} (Debian: apt-get install {debian_package})")


def _on_path(*programs: str) -> bool:
    return all(map(shutil.which, programs))


def _number(pattern: str, text: str) -> int:
    found = re.match(pattern, text)
    return int(found[1]) if found else 0


def _go_minor() -> int:
    return _number(r"go version go1\.(\d+)", ask("go", "version"))


def _go_install(package: str) -> None:
    say(f"building {package}")
    (BIN / package.rpartition("/")[2].partition("@")[0]).unlink(missing_ok=True)  # A shim, perhaps.
    if not run("go", "install", package, GOBIN=str(BIN)):
        raise Missing("mend what Go reports above")
