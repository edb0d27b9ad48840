"""Projects outside the checkout that depend on the module, run against the fake runner."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from docs.tests.pages import snippets
from zig.tests.toolchain import ROOT, zig

pytestmark = pytest.mark.release

TOKEN = "zig-test-token"
EXAMPLE_OUTPUT = (
    r"(zig-[0-9a-f]{8}): running\n\1: waiting for approved\n\1: completed: shipped lamp\n"
)


@pytest.fixture
def run(runner):
    """Runs a program against the fake, and gives its exit status and all that it printed."""
    url = runner.serve(token=TOKEN).url

    def run(program, **variables):
        done = subprocess.run(
            [program],
            env={**os.environ, "WKFLOW_URL": url, "WKFLOW_TOKEN": TOKEN, **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        return done.returncode, done.stdout

    return run


@pytest.fixture
def project(tmp_path):
    """A copy of the example, without its dependency."""
    project = tmp_path / "project"
    built = shutil.ignore_patterns(".zig-cache", "zig-out", "zig-pkg")
    shutil.copytree(ROOT / "examples/zig", project, ignore=built)
    depend_on(project, "")
    return project


def depend_on(project, dependency):
    manifest = (ROOT / "examples/zig/build.zig.zon").read_text()
    before, after = manifest.split('.wkflow = .{ .path = "../../zig" },')
    (project / "build.zig.zon").write_text(before + dependency + after)


def assert_shipped(runner, status, output):
    shown = re.fullmatch(EXAMPLE_OUTPUT, output)
    assert shown, output
    assert status == 0
    assert runner.client("orders").status(shown[1]).output == b"shipped lamp"


def test_the_example_builds_on_a_checkout_for_this_machine_and_for_an_actor(project, runner, run):
    checkout = os.path.relpath(ROOT / "zig", project)
    depend_on(project, f'.wkflow = .{{ .path = "{checkout}" }},')

    zig("build", cwd=project)
    example = project / "zig-out/bin/order"
    assert_shipped(runner, *run(example))
    status, output = run(example, WKFLOW_TOKEN="wrong")
    assert status == 1
    assert re.fullmatch(r"error: call to orders/zig-\w+ failed: HTTP 401: .*\n", output)

    zig("build", "-Dtarget=wasm32-wasi", "-Doptimize=ReleaseSmall", cwd=project)
    module = (project / "zig-out/bin/order.wasm").read_bytes()
    assert b"wasmkeep:actor/actors@0.2.0\x04call" in module
    assert b"curl_easy" not in module


def test_the_fetched_package_runs_the_example_and_the_manual(tmp_path, project, runner, run):
    made = subprocess.check_output([sys.executable, ROOT / "zig/package.py", tmp_path], text=True)
    archive = Path(made.strip())
    assert archive.name in (ROOT / "docs/zig.md").read_text()
    build_script, *programs = snippets("zig.md", "zig")
    outputs = snippets("zig.md", "text")
    (project / "build.zig").write_text(build_script)
    shop = project / "zig-out/bin/shop"

    zig("fetch", "--save", archive, cwd=project)
    zig("build", cwd=project)
    assert_shipped(runner, *run(shop))

    assert programs
    for program, output in zip(programs, outputs, strict=True):
        (project / "src/main.zig").write_text(program)
        zig("build", cwd=project)
        assert run(shop) == (0, output)
