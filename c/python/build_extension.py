"""Describes the extension module `_wkflow_c`: the C client, declared by its real header.

pip builds it through setup.py. By hand, from any folder: `python build_extension.py OUT_DIR`.
"""

import os
import re
import sys
from pathlib import Path

from cffi import FFI

C_DIR = Path(__file__).resolve().parents[1]
HEADER = C_DIR / "include" / "wkflow" / "wasmkeep_workflow.h"


def declarations(header: str) -> str:
    """The header without what cffi cannot parse. The compiler checks the rest against it."""
    for unparsable in (
        r"^static inline .*?^\}$",
        r"^#ifdef __cplusplus$.*?^#endif$",
        r"^#(?:\\\n|[^\n])*",
        r"WK_WORKFLOW_API",
    ):
        header = re.sub(unparsable, "", header, flags=re.MULTILINE | re.DOTALL)
    return header


def describe(c_dir: Path) -> FFI:
    description = FFI()
    description.cdef(declarations(HEADER.read_text(encoding="utf-8")))
    description.cdef("""
        #define WK_WORKFLOW_FOREVER ...
        extern "Python" void call_python(void *, const wk_workflow_request *, wk_workflow_answer *);
    """)
    description.set_source(
        "_wkflow_c",
        "#include <wasmkeep_workflow.h>",
        sources=sorted(str(path) for path in (c_dir / "src").glob("*.c")),
        depends=[str(path) for path in c_dir.glob("[is]*/**/*.h")],
        include_dirs=[str(HEADER.parent)],
        libraries=["curl"],
        extra_compile_args=["-std=c11", "-fvisibility=hidden"],
    )
    return description


def ffi() -> FFI:
    """For setuptools, which wants sources by their path from setup.py."""
    return describe(Path(os.path.relpath(C_DIR)))


if __name__ == "__main__":
    describe(C_DIR).compile(tmpdir=sys.argv[1])
