"""``wkflow-runner build``."""

from __future__ import annotations

import argparse
import importlib.util
import re
import shutil
import sys
from pathlib import Path

from wkflow._core.text import printable
from wkflow_runner._cli.exits import CommandError, Exit
from wkflow_runner._cli.loading import load_workflows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("workflow", nargs="?", metavar="module:function", help="such as shop:order")
    what.add_argument("--gateway", action="store_true", help="build the gateway")
    what.add_argument("--keeper", action="store_true", help="build the keeper, for workers")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: FUNCTION.wasm")


def run(args: argparse.Namespace) -> int:
    if not all(map(importlib.util.find_spec, ("componentize_py", "wasmtime"))):
        raise CommandError('build needs the "build" extra: pip install "wkflow[build]"')
    from wkflow_runner._build import build_gateway, build_keeper, build_workflow
    from wkflow_runner._build.cache import replace
    from wkflow_runner._build.findings import BuildError

    module, _, name = (args.workflow or (":keeper" if args.keeper else ":gateway")).partition(":")
    output = args.output or Path(f"{name}.wasm")
    if output.is_dir():
        raise CommandError(f"cannot write {output}: it is a folder")
    if args.workflow:
        _check_on_this_python(args.workflow)
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        ours = build_keeper if args.keeper else build_gateway
        built = build_workflow(module, name, _report) if args.workflow else ours(_report)
        replace(output, lambda file: shutil.copyfile(built, file))
    except BuildError as error:
        raise CommandError(error) from None
    except OSError as error:
        raise CommandError(f"cannot write {output}: {error}") from None
    print(output)
    return Exit.OK


def _check_on_this_python(spec: str) -> None:
    """A slip in the name or the code shows here at once, in the words that ``serve`` uses."""
    try:
        load_workflows([f"built={spec}"])
    except CommandError as error:
        raise CommandError(re.sub("(built|CLASS|refunds)=", "", str(error))) from None


def _report(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
