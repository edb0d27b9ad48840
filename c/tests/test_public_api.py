"""All of the header is a promise, so a change to it must be made twice, on purpose."""

import re
import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest

from c.tests.toolchain import C_DIR


def declarations(header):
    """The header's names, types and orders, one declaration or field a line."""
    code = (C_DIR / header).read_text()
    code = re.sub(r"/\*.*?\*/|\\\n", "", code, flags=re.DOTALL)
    constants = re.findall(r"^#define (WK_WORKFLOW_FOREVER.*|WK_TEST_.*)$", code, re.MULTILINE)
    code = re.sub(r"^#ifdef __cplusplus$.*?^#endif$", "", code, flags=re.DOTALL | re.MULTILINE)
    code = re.sub(r"^(static inline .*?) \{$.*?^\}$", r"\1;", code, flags=re.DOTALL | re.MULTILINE)
    code = " ".join(re.sub(r"^#.*|WK_WORKFLOW_API", "", code, flags=re.MULTILINE).split())
    return [*constants, *re.split(r"(?<=[;{]) ", code)]


@pytest.mark.parametrize(
    ("header", "pinned"),
    [
        ("include/wkflow/wasmkeep_workflow.h", "public_api.txt"),
        ("testkit/include/wkflow/wasmkeep_test.h", "testkit_api.txt"),
    ],
)
def test_the_header_is_as_pinned(header, pinned):
    assert declarations(header) == Path(__file__).with_name(pinned).read_text().splitlines()


def test_the_macros_have_the_version_of_the_project():
    names = " ".join(f"WK_WORKFLOW_VERSION{end}" for end in ("", "_MAJOR", "_MINOR", "_PATCH"))
    header = C_DIR / "include/wkflow/wasmkeep.h"
    command = ("gcc", "-E", "-P", "-imacros", header, "-")
    expanded = subprocess.check_output(command, input=names, text=True).split()
    assert expanded == [f'"{version("wkflow")}"', *version("wkflow").split(".")]
