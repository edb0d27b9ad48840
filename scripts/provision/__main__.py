"""The command behind scripts/setup."""

from __future__ import annotations

import argparse
import os
import sys

from provision import tools
from provision.sources import BIN, Missing, make_venv, say

FOR_TESTS = (
    tools.dev,
    tools.native,
    tools.go,
    tools.staticcheck,
    tools.typescript,
    tools.rust,
    tools.actionlint,
    tools.jco,
    tools.chromium,
    tools.curl,
    tools.nginx,
    tools.libfuzzer,
    tools.pythons,
)
BY_NAME = {tool.__name__: tool for tool in (*FOR_TESTS, tools.runner, tools.wasm, tools.temporal)}


def main() -> int:
    parser = argparse.ArgumentParser(
        "scripts/setup",
        epilog="\n".join(f"{name:13}{tool.__doc__}" for name, tool in BY_NAME.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", metavar="TOOL", nargs="*", help="default: what scripts/test needs")
    names = parser.parse_args().names
    if unknown := [name for name in names if name not in BY_NAME]:
        parser.error(f"no such tool: {', '.join(unknown)}")

    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    os.environ["GOTOOLCHAIN"] = "local"
    os.environ.pop("PYTHONPATH", None)
    try:
        make_venv()
        for tool in [BY_NAME[name] for name in names] or FOR_TESTS:
            tool()
    except Missing as missing:
        say(f"{missing}, and run this again")
        return 1
    return 0


sys.exit(main())
