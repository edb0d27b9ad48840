"""docs/test-kits.md, outside the checkout. check_packages.py does the same with dist/."""

import shutil

import pytest

from examples.actors.build import example
from scripts.tests import kit_examples
from scripts.tests.kit_examples import ROOT, blocks, run
from zig.package import write_package


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "shop").mkdir()
    monkeypatch.chdir(tmp_path / "shop")
    shutil.copy(example("orders"), "orders.wasm")


def copy_of(folder, tmp_path):
    return shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("tests"))


def test_the_stubs_file(tmp_path):
    stubs, commands = blocks("Stubs")
    (tmp_path / "shop/stubs.json").write_text(stubs)
    assert run("sh", "-ec", commands).endswith("shipped")


def test_go(tmp_path):
    kit_examples.check_go(copy_of("go", tmp_path))

    (tmp_path / "shop/orders.wasm").write_text("A cached pass must not outlast a rebuild.")
    with pytest.raises(AssertionError, match="--- FAIL: TestAnApprovedOrderShips"):
        kit_examples.follow("Go", **kit_examples.GO_SETTINGS)


def test_c(tmp_path):
    kit_examples.check_c(copy_of("c", tmp_path))


def test_zig(tmp_path):
    kit_examples.check_zig(write_package(tmp_path))
