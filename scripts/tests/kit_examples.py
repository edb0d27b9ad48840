"""The examples of docs/test-kits.md, run in the current folder as a reader would run them.

Each takes its language's package, and expects orders.wasm in that folder.
"""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/test-kits.md").read_text("utf-8")
GO_SETTINGS = {"GOFLAGS": "-buildvcs=false", "GOPROXY": "off", "GOTOOLCHAIN": "local"}


def run(*command, **variables):
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    done = subprocess.run(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def blocks(title):
    section = PAGE.split(f"\n## {title}\n")[1].split("\n## ")[0]
    return re.findall(r"(?ms)^```\w+\n(.*?)^```", section)


def follow(title, **variables):
    """Save a section's files, each of which begins with its name, and run its commands."""
    *files, commands = blocks(title)
    for text in files:
        Path(text.split()[1]).write_text(text, "utf-8")
    return run("sh", "-ec", commands, **variables)


def check_go(module):
    run("go", "mod", "init", "shop", **GO_SETTINGS)
    run("go", "mod", "edit", "-require=wkflow@v0.0.0", f"-replace=wkflow={module}", **GO_SETTINGS)
    assert follow("Go", **GO_SETTINGS).count("--- PASS") == 2


def check_c(sources):
    prefix = Path("prefix").resolve()
    options = ("-DWKFLOW_TEST_KIT=ON", "-DWKFLOW_WERROR=ON", "-DCMAKE_INSTALL_LIBDIR=lib")
    run("cmake", "-S", sources, "-B", "library", "-G", "Ninja", *options)
    run("cmake", "--build", "library", "--parallel", "2")
    run("cmake", "--install", "library", "--prefix", prefix)
    assert re.search(r"1/1 Test #1: shop \.+ +Passed", follow("C", CMAKE_PREFIX_PATH=prefix))

    by_hand = "cc shop_test.c $(pkg-config --cflags --libs wkflow-test)"
    run("sh", "-ec", by_hand, PKG_CONFIG_PATH=prefix / "lib/pkgconfig")
    served = ("wkflow-runner", "exec", "orders=orders.wasm", "--")
    run(*served, "./a.out", LD_LIBRARY_PATH=prefix / "lib")


def check_zig(archive):
    manifest = (ROOT / "examples/zig/build.zig.zon").read_text().splitlines(keepends=True)
    Path("build.zig.zon").write_text("".join(line for line in manifest if "../../zig" not in line))
    Path("build.zig").touch()
    run("zig", "fetch", "--save", archive)
    assert "2/2 tests passed" in follow("Zig")
