"""Components are built once, by content."""

import subprocess
import sys

import pytest

from conformance.drivers.wasm import cache


@pytest.fixture
def source(tmp_path, monkeypatch):
    """A folder with one file, and an empty cache."""
    monkeypatch.setattr(cache, "CACHE", tmp_path / "cache")
    (tmp_path / "source").mkdir()
    (tmp_path / "source/a.c").write_text("one")
    return tmp_path / "source"


def builds(*inputs):
    """Whether these inputs had to be built."""
    made = []
    cache.cached("thing", inputs, made.append)
    return bool(made)


def test_contents_names_and_versions_count_but_times_and_by_products_do_not(source):
    assert builds(source, "1.0")
    (source / "a.c").write_text("one")
    (source / "__pycache__").mkdir()
    assert not builds(source, "1.0")

    assert builds(source, "1.1")
    (source / "a.c").write_text("two")
    assert builds(source, "1.1")
    (source / "a.c").rename(source / "b.c")
    assert builds(source, "1.1")


def test_a_failed_build_is_not_kept(source):
    def fail(folder):
        (folder / "half").touch()
        raise OSError("no space")

    with pytest.raises(OSError, match="no space"):
        cache.cached("thing", [source], fail)
    folder = cache.cached("thing", [source], lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.iterdir()] == ["whole"]


def test_old_builds_are_dropped(source):
    for version in range(20):
        builds(source, str(version))
    assert not builds(source, "19")
    assert builds(source, "0")


WANT_A_BUILD = """
import pathlib, sys
from conformance.drivers.wasm import cache

def make(folder):
    print("making", flush=True)
    sys.stdin.read()
    (folder / "product").write_text(sys.argv[2])

cache.CACHE = pathlib.Path(sys.argv[1])
print("asking", flush=True)
print((cache.cached("thing", ["same"], make) / "product").read_text())
"""


def test_of_two_processes_one_builds_and_the_other_waits(tmp_path):
    def start(name):
        command = [sys.executable, "-c", WANT_A_BUILD, tmp_path, name]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=cache.ROOT, **pipes)

    with start("first") as first:
        assert [first.stdout.readline(), first.stdout.readline()] == ["asking\n", "making\n"]
        with start("second") as second:
            second.stdin.close()
            asked = second.stdout.readline()
            first.stdin.close()
            assert asked + second.stdout.read() == "asking\nfirst\n"
