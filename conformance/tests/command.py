"""Running ``wkflow-conformance`` in this process, and the drivers that the tests give it."""

import json
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from wkflow_conformance._cli import main

ROOT = Path(__file__).parents[2]
UNRULY = [sys.executable, "-S", str(Path(__file__).with_name("unruly_driver.py"))]


@dataclass
class Ran:
    status: int
    out: str
    err: str


class Command:
    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *arguments):
        status = main([str(argument) for argument in arguments])
        return Ran(status, *self._capsys.readouterr())

    def report(self, *arguments):
        """The outcome, and the JSON report."""
        ran = self(*arguments, "--json", "report.json")
        return ran, json.loads(Path("report.json").read_text())


def unruly(*arguments, name="unruly"):
    return ["--driver", f"{name}={shlex.join([*UNRULY, *arguments])}"]


def cases_for_ids(*ids):
    """A file with one case for each id, which the unruly driver passes unless the id upsets it."""
    cases = [
        f'[{id}]\nrules = ["E1"]\nid = "{id}"\nexpect = "unknown"\nrequests = 0\n' for id in ids
    ]
    Path("cases.toml").write_text("\n".join(cases))
    return ["--cases", "cases.toml"]


def verdicts(report, client):
    return {name: one["verdict"] for name, one in report["clients"][client]["results"].items()}
