"""The module itself: its Zig tests, its externs against the header, and its build files."""

import re
from importlib.metadata import version

import pytest

from zig import package
from zig.tests.toolchain import CACHE, ROOT, ZigError, zig

# Changes to the header that the wrapper would not survive, with what the check must then name.
HEADER_DRIFTS = [
    ("char message[512];", "char message[256];", "wk_workflow_error"),
    ("    WK_WORKFLOW_RUNNING,", "    WK_WORKFLOW_RUNNING = 7,", "WK_WORKFLOW_RUNNING"),
    ("WK_WORKFLOW_CANCELLED\n", "WK_WORKFLOW_CANCELLED, WK_WORKFLOW_NEW\n", "WK_WORKFLOW_NEW"),
    ("uint64_t wake_at;", "int64_t wake_at;", "wake_at"),
    ("bool *reached", "int *reached", "wk_workflow_wait"),
]


def test_zig_tests_pass_and_the_externs_match_the_header():
    zig("build", "--cache-dir", CACHE, cwd=ROOT / "zig/tests")


@pytest.mark.release
def test_the_header_check_notices_a_change(tmp_path):
    zig("build", "assertions", "--cache-dir", CACHE, "--prefix", tmp_path, cwd=ROOT / "zig/tests")
    header = (ROOT / "c/include/wkflow/wasmkeep_workflow.h").read_text()
    for old, new, named in HEADER_DRIFTS:
        assert header.count(old) == 1
        (tmp_path / "wasmkeep_workflow.h").write_text(header.replace(old, new))
        with pytest.raises(ZigError, match=f"error: .*{named}"):
            zig("cc", "-c", "-I.", "assertions.c", cwd=tmp_path)


def test_the_build_lists_every_c_source():
    listed = re.findall(r'"(\w+\.c)"', (ROOT / "zig/build.zig").read_text())
    sources = (sorted((ROOT / folder).glob("*.c")) for folder in ("c/src", "c/testkit/src"))
    assert listed == [path.name for paths in sources for path in paths]


def test_the_package_has_the_version_of_the_project():
    assert package.version() == version("wkflow")
