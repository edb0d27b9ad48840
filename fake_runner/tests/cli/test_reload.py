"""`wkflow-runner serve --reload`, as a process whose files are edited."""

import re
import signal
import time

import httpx
import pytest

from examples.actors.build import example
from fake_runner.tests.build.conftest import shop_module, shop_wasm  # noqa: F401
from fake_runner.tests.http.wire import eventually
from wkflow import Client
from wkflow_runner import Component
from wkflow_runner._cli.watching import Watch
from wkflow_runner._wasm.components import prepare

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
        report = r"(?m)^[\d:]+ ((?:reloaded|did not reload) .*\n(?:  \| .*\n)*)"
        return re.findall(report, self.served.log.read_text())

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


def test_edits_are_taken_up_and_instances_in_memory_are_kept(project):
    project.begin("b")
    assert project.save("parts/words.py", "WORD = 'new'") == "reloaded orders\n"
    assert project.finish("a") == "new"
    project.save("flows.py", FLOWS.replace("words.WORD", "words.WORD.upper()"))
    assert project.finish("b") == "NEW"

    project.served.process.send_signal(signal.SIGINT)
    assert project.served.process.wait() == 0
    assert len(project.reports()) == 2


def test_code_that_does_not_import_is_reported_until_it_is_repaired(project):
    project.begin("b")
    for name, text, cause in [
        ("flows.py", "def order(", "SyntaxError"),
        ("flows.py", "raise SystemExit(3)", "SystemExit"),
        ("flows.py", "", "the module flows has no order"),
        ("flows.py", FLOWS.replace("parts", "other"), "No module named 'other'"),
        ("other/__init__.py", "1 / 0", "ZeroDivisionError"),
    ]:
        report = project.save(name, text)
        assert report.startswith("did not reload orders, so the old code goes on serving")
        assert cause in report
    assert project.finish("a") == "old"

    assert "reloaded" in project.save("other/__init__.py", "class words: WORD = 'repaired'")
    assert project.finish("b") == "repaired"


def test_code_that_would_break_a_running_instance_waits_until_that_has_ended(project):
    renamed = FLOWS.replace("reserve", "hold").replace("words.WORD", "'renamed'")
    report = project.save("flows.py", renamed)
    assert "it would break running instances" in report
    assert 'orders/a: renamed: position 0 was step "reserve", now step "hold"' in report
    assert project.finish("a") == "old"

    assert "reloaded" in project.save("flows.py", renamed)
    project.begin("b")
    assert project.finish("b") == "renamed"


def test_a_run_that_is_in_a_step_goes_on_with_the_new_code(reloading, folder):
    flows = """if True:
        import pathlib, time

        def slow():
            pathlib.Path("entered").touch()
            while not pathlib.Path("released").exists():
                time.sleep(0.01)

        def order(wf, input):
            wf.step("slow", slow)
            wf.wait_for_event("old")
            return "done"
    """
    (folder / "flows.py").write_text(flows)
    project = reloading("orders=flows:order")
    project.orders.start("a")
    eventually((folder / "entered").exists)

    assert "reloaded" in project.save("flows.py", flows.replace('"old"', '"go"'))
    (folder / "released").touch()
    assert project.finish("a") == "done"


@pytest.mark.builds_a_component
@pytest.mark.parametrize(
    ("argument", "path", "name"),
    [("checkout", "/actor/checkout/a/", "checkout"), ("--front", "/", "the front")],
)
def test_a_rebuilt_component_is_taken_up_and_a_broken_one_is_not(
    reloading, folder, argument, path, name
):
    built = example("c").read_bytes()
    (folder / "out").mkdir()
    (folder / "out/checkout.wasm").write_bytes(built)
    project = reloading("orders=wkflow_runner.orders:orders", f"{argument}=out/checkout.wasm")

    def hint():
        return httpx.post(project.served.url + path, trust_env=False).text[:10]

    assert "cannot serve out/checkout.wasm" in project.save("out/checkout.wasm", built[:1000])
    assert hint() == "try /place"
    rebuilt = built.replace(b"try /place", b"use /place")
    assert project.save("out/checkout.wasm", rebuilt) == f"reloaded {name}\n"
    assert hint() == "use /place"


@pytest.mark.builds_a_component
def test_a_component_is_tried_on_a_copy_of_each_instance(reloading, folder, shop_wasm):  # noqa: F811
    built = shop_wasm.read_bytes()
    (folder / "orders.wasm").write_bytes(built)
    project = reloading("orders=orders.wasm", "--clock=manual")
    project.orders.start("a", "approval")
    control = f"{project.served.url}/control/v1/instances/orders/a"
    httpx.post(f"{control}/run", trust_env=False, timeout=60).raise_for_status()

    (renamed := folder / "renamed.wasm").write_bytes(built.replace(b"cool-off", b"calm-off"))
    prepare(Component(renamed))  # Compiling may take longer than `save` waits.
    report = project.save("orders.wasm", renamed.read_bytes())
    assert "orders/a: the code changed the order of its steps: position 2" in report
    assert project.save("orders.wasm", built) == "reloaded orders\n"

    project.orders.send_event("a", "approved", "gladly")
    assert project.orders.result("a") == b"gladly"
    history = httpx.get(control, trust_env=False)
    assert [event["name"] for event in history.json()["events"]] == ["approved"]


def test_a_file_saved_during_the_first_look_is_not_missed(folder):
    def files():
        time.sleep(0.02)  # A file's times may lag the clock by a tick.
        (folder / "flows.py").touch()
        return {folder / "flows.py"}

    acted = []
    Watch(files, lambda: acted.append(True), read_at=time.time()).look()
    assert acted


def test_a_package_that_fails_after_importing_a_plain_folder_can_be_repaired(reloading, folder):
    (folder / "shop/parts").mkdir(parents=True)
    (folder / "shop/parts/words.py").write_text("WORD = 'old'")
    flows = FLOWS.replace("from parts", "from shop.parts")
    (folder / "shop/__init__.py").write_text(flows)
    project = reloading("orders=shop:order")
    project.begin("a")

    assert "ZeroDivisionError" in project.save("shop/__init__.py", flows + "1 / 0")
    assert "reloaded" in project.save("shop/__init__.py", flows.replace("words.WORD", "'new'"))
    assert project.finish("a") == "new"


def test_an_edit_to_a_module_that_the_workflow_imports_as_it_runs_is_checked(reloading, folder):
    (folder / "names.py").write_text("STEP = 'reserve'")
    flows = """if True:
        def order(wf, input):
            import names

            wf.step(names.STEP, lambda: 1)
            wf.wait_for_event("go")
            return names.STEP
    """
    (folder / "flows.py").write_text(flows)
    project = reloading("orders=flows:order")
    project.begin("a")

    assert "it would break running instances" in project.save("names.py", "STEP = 'hold'")
    assert project.finish("a") == "reserve"


def test_an_instance_that_the_old_code_breaks_holds_up_no_edit(project):
    stub = {"class": "orders", "workflow": [{"step": "other"}]}
    httpx.post(f"{project.served.url}/control/v1/stubs", json=stub, trust_env=False)
    assert project.save("flows.py", FLOWS.replace("reserve", "hold")) == "reloaded orders\n"


@pytest.mark.builds_a_component
def test_an_edited_file_of_stubs_cannot_take_a_components_class(reloading, folder):
    (folder / "stubs.json").write_text('{"orders": [{"complete": "old"}]}')
    project = reloading("--stubs=stubs.json", f"checkout={example('orders')}")
    report = project.save("stubs.json", '{"orders": [{"complete": "new"}], "checkout": []}')
    assert "did not reload" in report and "the class checkout is given twice" in report
    project.orders.start("a")
    assert project.orders.result("a") == b"old"
