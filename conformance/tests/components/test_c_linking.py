"""The C client in one module with other code that binds the same import, or has the same names."""

import subprocess
from pathlib import Path

import pytest

from conformance.drivers.wasm.cache import ROOT
from conformance.drivers.wasm.host import Reply, guest
from conformance.tests.components.scripted import WAITING, Script

pytestmark = pytest.mark.release

BESIDE = Path(__file__).parent / "beside"
CLIENT = [BESIDE / "ours.c", *sorted((ROOT / "c/src").glob("*.c"))]


def link(folder, *arguments):
    compiler = ["zig", "cc", "--target=wasm32-wasi", "-mexec-model=reactor", "-Os", "-s"]
    command = [*compiler, "-I", ROOT / "c/include/wkflow", *arguments, "-o", "core.wasm"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def run_both_sides(folder, *arguments):
    """Check that each binding works beside the other, and return the guest."""
    linked = link(folder, *arguments)
    assert linked.returncode == 0, linked.stderr
    componentize = ROOT / "examples/actors/componentize.sh"
    command = ["sh", componentize, "core.wasm", BESIDE / "world.wit", "reactor", "beside.wasm"]
    subprocess.run(command, cwd=folder, check=True)

    host = Script(WAITING, Reply(207, [], b"12"), WAITING)
    both = guest(folder / "beside.wasm", host)
    assert [both.invoke(side) for side in ("ours", "theirs", "ours")] == [3, 207, 3]
    assert [call.address for call in host.calls] == ["orders/ours", "ledger/a", "orders/ours"]
    return both


def test_it_links_beside_bindings_with_a_weak_allocator(tmp_path):
    run_both_sides(tmp_path, "-DLINKAGE=weak", *CLIENT, BESIDE / "bindings.c")


def test_with_the_prefix_it_links_beside_an_sdk_and_takes_its_allocator(tmp_path):
    flags = ["-DLINKAGE=used", "-DWK_WORKFLOW_PREFIX=my_"]
    both = run_both_sides(tmp_path, *flags, *CLIENT, BESIDE / "bindings.c", BESIDE / "sdk.c")
    before = both.invoke("blocks")
    both.invoke("ours")
    assert both.invoke("blocks") > before


def test_without_the_prefix_it_collides_with_that_sdk(tmp_path):
    linked = link(tmp_path, "-DLINKAGE=weak", *CLIENT, BESIDE / "sdk.c")
    assert linked.returncode != 0
    assert "duplicate symbol: wk_workflow_start" in linked.stderr
