import subprocess
import sys

import pytest


class Served:
    """A `wkflow-runner serve` process on a free port."""

    def __init__(self, arguments, folder):
        self.log = folder / "serve.log"
        with self.log.open("w") as log:
            command = ["wkflow-runner", "serve", "--port", "0", *arguments]
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
        self.first_line = self.process.stdout.readline()
        self.url = self.first_line.removeprefix("listening on ").strip()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working directory. What a test imports from it is forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    for module in tmp_path.glob("*.py"):
        sys.modules.pop(module.stem, None)


@pytest.fixture
def serve(folder):
    started = []

    def start(*arguments):
        started.append(served := Served(arguments, folder))
        assert served.first_line, served.log.read_text()
        return served

    yield start
    for served in started:
        served.process.kill()
        served.process.communicate()
