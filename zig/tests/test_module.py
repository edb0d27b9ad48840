"""The module itself: its Zig tests, its externs against the header, and its build files."""

import re
from importlib.metadata import version

import pytest

from zig import package
from zig.tests.toolchain import ROOT, ZigError, zig

# Changes to the header that the wrapper would not survive, with what the check must then name.
HEADER_DRIFTS = [
    ("char message[512];", "char message[256];", "wk_workflow_error"),
    ("    WK_WORKFLOW_RUNNING,", "    WK_WORKFLOW_RUNNING = 7,", "WK_WORKFLOW_RUNNING"),
    ("WK_WORKFLOW_CANCELLED\n", "WK_WORKFLOW_CANCELLED, WK_WORKFLOW_NEW\n", "WK_WORKFLOW_NEW"),
    ("uint64_t wake_at;", "int64_t wake_at;", "wake_at"),
    ("uint64_t timeout_ms, ", "uint32_t timeout_ms, ", "wk_workflow_wait"),
]


def test_zig_tests_pass_and_the_externs_match_the_header(tmp_path):
    zig("build", "--cache-dir", tmp_path, cwd=ROOT / "zig/tests")

    (assertions,) = tmp_path.glob("o/*/assertions.c")
    header = (ROOT / "c/include/wkflow/wasmkeep_workflow.h").read_text()
    for old, new, named in HEADER_DRIFTS:
        assert header.count(old) == 1
        (tmp_path / "wasmkeep_workflow.h").write_text(header.replace(old, new))
        with pytest.raises(ZigError, match=f"error: .*{named}"):
            zig("cc", "-c", "-I.", assertions, cwd=tmp_path)


def test_the_build_lists_every_c_source():
    listed = re.findall(r'"(\w+\.c)"', (ROOT / "zig/build.zig").read_text())
    sources = (sorted((ROOT / folder).glob("*.c")) for folder in ("c/src", "c/testkit/src"))
    assert listed == [path.name for paths in sources for path in paths]


def test_the_package_has_the_version_of_the_project():
    assert package.version() == version("wkflow")
