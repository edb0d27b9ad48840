"""`wkflow-runner serve --reload`, as a process whose files are edited."""

import re
import signal
import subprocess
from pathlib import Path

import httpx
import pytest

from examples.actors.build import example
from fake_runner.tests.http.wire import eventually
from wkflow import Client

FLOWS = """
from parts import words

def order(wf, input):
    wf.step("reserve", lambda: 1)
    wf.wait_for_event("go")
    return words.WORD
"""


class Project:
    def __init__(self, served, folder):
        self.served, self.folder = served, folder
        self.orders = Client("orders", url=served.url)

    def save(self, name, text):
        """As an editor does, by replacing the file. Gives what the runner says about it."""
        before = len(self.reports())
        (self.folder / name).parent.mkdir(exist_ok=True)
        (draft := self.folder / "draft").write_bytes(text.encode() if type(text) is str else text)
        draft.replace(self.folder / name)
        return eventually(lambda: self.reports()[before:])[0]

    def reports(self):
        report = r"(?m)^[\d:]+ ((?:reloaded|did not reload).*\n(?:  \| .*\n)*)"
        return re.findall(report, self.served.log.read_text())

    def reload_error(self):
        overview = httpx.get(f"{self.served.url}/control/v1/runner", trust_env=False)
        return overview.json()["reload_error"]

    def begin(self, id):
        self.orders.start(id)
        self.orders.wait(id, event="go")

    def finish(self, id):
        self.orders.send_event(id, "go")
        return self.orders.result(id).decode()


@pytest.fixture
def reloading(serve, folder):
    projects = []

    def start(*arguments):
        projects.append(Project(serve(*arguments, "--reload"), folder))
        return projects[-1]

    yield start
    for project in projects:
        project.orders.close()


@pytest.fixture
def project(reloading, folder):
    """An instance waits in it. `parts` is a package with no __init__.py."""
    (folder / "parts").mkdir()
    (folder / "parts/words.py").write_text("WORD = 'old'")
    (folder / "flows.py").write_text(FLOWS)
    project = reloading("orders=flows:order")
    project.begin("a")
    return project


def test_an_edit_is_served_with_the_same_instances_once_it_imports(project):
    project.begin("b")
    for name, text, cause in [
        ("flows.py", "def order(", "SyntaxError"),
        ("flows.py", "import os; os._exit(3)", "ended with the status 3"),
        ("flows.py", FLOWS.replace("parts", "other"), "No module named 'other'"),
    ]:
        report = project.save(name, text)
        assert report.startswith("did not reload, so the old code goes on serving")
        assert cause in report
        eventually(lambda cause=cause: cause in (project.reload_error() or ""))
    assert project.finish("a") == "old"

    assert project.save("other.py", "class words: WORD = 'repaired'") == "reloaded\n"
    assert project.finish("b") == "repaired"
    assert project.reload_error() is None

    project.served.process.send_signal(signal.SIGINT)
    assert project.served.process.wait() == 0
    assert project.served.process.stdout.read() == ""


def test_a_step_that_is_running_ends_in_the_old_process_and_is_not_repeated(reloading, folder):
    flows = """if True:
        import dataclasses, pathlib, time

        with open("loads", "a") as loads:
            loads.write("x")

        @dataclasses.dataclass
        class Receipt:
            number: int

        def slow():
            with open("entered", "a") as entered:
                entered.write("x")
            while pathlib.Path("loads").read_text() == "x":
                time.sleep(0.01)
            return Receipt(7)

        def order(wf, input):
            receipt = wf.step("slow", slow, returns=Receipt)
            wf.wait_for_event("go")
            return f"old {receipt.number}"
    """
    (folder / "flows.py").write_text(flows)
    project = reloading("orders=flows:order")
    project.orders.start("a")
    eventually((folder / "entered").exists)

    assert project.save("flows.py", flows.replace("old", "new")) == "reloaded\n"
    assert project.finish("a") == "new 7"
    assert (folder / "entered").read_text() == "x"


def test_a_hang_up_removes_the_temporary_database(project):
    database = Path(re.search(r"from (\S+runner\.db);", project.served.log.read_text())[1])
    assert database.exists()
    project.served.process.send_signal(signal.SIGHUP)
    project.served.process.wait()
    assert not database.parent.exists()


def test_code_that_does_not_import_at_the_start_ends_the_command(folder):
    (folder / "flows.py").write_text("1 / 0")
    command = ["wkflow-runner", "serve", "orders=flows:order", "--reload", "--port", "0"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 2 and "ZeroDivisionError" in ended.stderr


@pytest.mark.release
def test_a_rebuilt_component_is_taken_up_and_a_broken_one_is_not(reloading, folder):
    built = example("c").read_bytes()
    (folder / "out").mkdir()
    (folder / "out/checkout.wasm").write_bytes(built)
    project = reloading("checkout=out/checkout.wasm")

    def hint():
        return httpx.post(f"{project.served.url}/actor/checkout/a/", trust_env=False).text[:10]

    assert "cannot serve out/checkout.wasm" in project.save("out/checkout.wasm", built[:1000])
    assert hint() == "try /place"
    rebuilt = built.replace(b"try /place", b"use /place")
    assert project.save("out/checkout.wasm", rebuilt) == "reloaded\n"
    assert hint() == "use /place"
