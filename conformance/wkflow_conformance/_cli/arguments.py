"""The command line."""

from __future__ import annotations

import argparse
import math
from pathlib import Path

from wkflow._core.command import Parser, add_version
from wkflow_conformance._running import Options

_EXIT_STATUS = """\
The exit status is 0 if all is well, 1 on any failure or when nothing ran, 2 for a wrong argument
or file, and 130 after an interrupt."""

REPORTS = {
    "json": "write the results as JSON",
    "junit": "write JUnit XML",
    "markdown": "write Markdown, for a CI job summary",
    "html": "write a self-contained page",
}


def parser() -> argparse.ArgumentParser:
    top = Parser(
        prog="wkflow-conformance",
        description="Judge workflow clients, in any language, by the same cases.",
        epilog=_EXIT_STATUS,
    )
    add_version(top)
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, function: str, text: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=text, description=f"{text.capitalize()}.")
        sub.epilog = _EXIT_STATUS
        sub.set_defaults(command=function)
        return sub

    run = command("run", "run", "build the drivers, run the cases and show the matrix")
    _add_clients(run, "every driver of the checkout")
    _add_repeatable(
        run,
        "--known-failing",
        "NAME=FILE",
        'a TOML file of case = "reason" lines: cases that this client must still fail',
    )
    _add_repeatable(
        run,
        "--runner",
        "NAME",
        "fake (the default), component or workers: where the cases about the runner have "
        "their workflows run; repeat it, or use commas",
    )
    _add_cases(run)
    _add_matrix(run)

    listing = command("list", "list_cases", "show the cases, by rule")
    _add_cases(listing)

    server = command("server", "server", "check a gateway that serves the orders example")
    server.add_argument("url", metavar="URL")
    server.add_argument("--token", help="the bearer token (default: WKFLOW_TOKEN)")
    server.add_argument("--ca-file", metavar="FILE", help="the certificates to trust, in PEM")
    _add_clients(server, "python")
    _add_cases(server)
    _add_matrix(server)

    mutants = command("mutants", "mutants", "show that the cases catch wrong clients")
    _add_clients(mutants, "every driver that has mutants")
    _add_repeatable(mutants, "-k", "TEXT", "only mutants with TEXT in the name")
    mutants.add_argument(
        "--all-cases", action="store_true", help="find every case that kills each mutant (slow)"
    )
    _add_limits(mutants)

    fuzz = command("fuzz", "fuzz", "look for input on which the clients disagree")
    _add_clients(fuzz, "every driver of the checkout")
    fuzz.add_argument("--seed", type=int, metavar="N", help="repeat a run (default: a new seed)")
    fuzz.add_argument(
        "--examples", type=_count, default=200, metavar="N", help="of each kind (default: 200)"
    )
    fuzz.add_argument(
        "--kind",
        action="append",
        help="only frames, answers, addresses, retries or sequences; may be repeated",
    )
    _add_limits(fuzz, jobs=False)
    return top


def _add_repeatable(
    sub: argparse.ArgumentParser, option: str, metavar: str, help: str, kind: type = str
) -> None:
    sub.add_argument(option, metavar=metavar, type=kind, action="append", default=[], help=help)


def _add_clients(sub: argparse.ArgumentParser, default: str) -> None:
    _add_repeatable(
        sub, "--client", "NAME", f"a driver to run; repeat it, or use commas (default: {default})"
    )
    _add_repeatable(sub, "--driver", "NAME=COMMAND", "a driver of your own to run")
    _add_repeatable(
        sub,
        "--manifest",
        "FILE",
        "the drivers of your own driver.toml, which can also have a build and mutants",
        Path,
    )


def _add_cases(sub: argparse.ArgumentParser) -> None:
    _add_repeatable(
        sub,
        "-k",
        "TEXT",
        "only cases with TEXT in the name, or of a rule (H8) or group (H); may be repeated",
    )
    _add_repeatable(sub, "--case", "NAME", "only the case of this name")
    sub.add_argument(
        "--core",
        action="store_true",
        help='only those about duplicated events, a wrong "unknown", wrong data, hangs and leaks',
    )
    _add_repeatable(
        sub,
        "--cases",
        "FILE",
        "take the cases from this TOML file, in place of the suite's own",
        Path,
    )


def _add_matrix(sub: argparse.ArgumentParser) -> None:
    for name, text in REPORTS.items():
        sub.add_argument(f"--{name}", metavar="FILE", type=Path, help=text)
    sub.add_argument("-x", "--fail-fast", action="store_true", help="stop at the first failure")
    _add_limits(sub)


def _add_limits(sub: argparse.ArgumentParser, *, jobs: bool = True) -> None:
    defaults = Options()
    sub.set_defaults(jobs=defaults.jobs)
    if jobs:
        text = f"cases at once, each with its own driver process (default: {defaults.jobs})"
        sub.add_argument("-j", "--jobs", type=_count, metavar="N", help=text)
    sub.add_argument(
        "--timeout",
        type=_seconds,
        default=defaults.timeout_s,
        metavar="SECONDS",
        help=f"how long a driver may take to reply (default: {defaults.timeout_s:g})",
    )


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError("it must be a whole number, 1 or more")
    return int(text)


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 86_400:
        raise argparse.ArgumentTypeError("it must be a number of seconds, over 0 and up to 86400")
    return seconds
