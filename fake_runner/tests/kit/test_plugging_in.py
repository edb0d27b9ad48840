"""The test kit is no part of a runner until a test asks for it."""

import subprocess
import sys

from wkflow_runner import Runner
from wkflow_runner.orders import Orders


def test_a_runner_with_no_mock_never_imports_the_kit():
    program = """if True:
        import sys
        from wkflow_runner import Runner

        with Runner({"w": lambda wf, input: wf.step("a", lambda: "0")}, clock="manual") as runner:
            runner.client("w").start("a")
            assert runner.client("w").result("a") == b"0" and not runner.violations
        assert "wkflow_runner._testing" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_kit_runs_no_code_until_a_mock_is_set():
    def files_run_by_an_order(id):
        files = set()
        sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
        try:
            runner.client("orders").start(id, "quick")
            runner.client("orders").status(id)
        finally:
            sys.setprofile(None)
        return " ".join(files)

    with Runner({"orders": Orders()}, clock="manual") as runner:
        assert runner.mocks.all() == []
        assert "_testing" not in files_run_by_an_order("a")
        runner.mocks.step("orders", "other", 1)
        assert "_testing" in files_run_by_an_order("b")


def test_the_first_mock_reaches_runs_that_are_under_way(serving, gate):
    def workflow(wf, input):
        wf.step("blocked", gate)
        return wf.step("next", lambda: "real") if input else wf.wait_for_event("go") or "timed out"

    runner, client = serving(workflow, clock="real")
    for id, input in (("step", "yes"), ("wait", "")):
        client.start(id, input)
        gate.await_entry()
    runner.mocks.step("w", "next", "mocked")
    runner.mocks.time_out("w", "go")
    gate.open()
    assert (client.result("step"), client.result("wait")) == (b"mocked", b"timed out")
