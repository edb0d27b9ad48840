"""All of the header is a promise, so a change to it must be made twice, on purpose."""

import re
from pathlib import Path

from c.tests.toolchain import C_DIR


def declarations():
    """The header's names, types and orders, one declaration or field a line."""
    code = (C_DIR / "include" / "wkflow" / "wasmkeep_workflow.h").read_text()
    code = re.sub(r"/\*.*?\*/", "", code, flags=re.DOTALL)
    constants = re.findall(r"^#define (WK_WORKFLOW_[A-Z_]+ \w+)$", code, re.MULTILINE)
    code = re.sub(r"^#ifdef __cplusplus$.*?^#endif$", "", code, flags=re.DOTALL | re.MULTILINE)
    code = re.sub(r"^(static inline .*?) \{$.*?^\}$", r"\1;", code, flags=re.DOTALL | re.MULTILINE)
    code = " ".join(re.sub(r"^#.*|WK_WORKFLOW_API", "", code, flags=re.MULTILINE).split())
    return [*constants, *re.split(r"(?<=[;{]) ", code)]


def test_the_header_is_as_pinned():
    assert declarations() == Path(__file__).with_name("public_api.txt").read_text().splitlines()
