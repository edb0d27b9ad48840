"""The test kit's Zig tests, which need a runner."""

from wkflow_runner import Runner
from zig.tests.toolchain import CACHE, ROOT, zig


def parent(wf, input):
    wf.child("parcels", id="p-1")
    wf.wait_any(["yes", "no"])


def test_the_kit_passes_its_zig_tests(monkeypatch):
    with Runner({"parents": parent, "buggy": lambda wf, input: 1 / 0}, clock="manual") as runner:
        monkeypatch.setenv("WKFLOW_URL", runner.serve(token="secret").url)
        monkeypatch.setenv("WKFLOW_TOKEN", "secret")
        zig("build", "kit", "--cache-dir", CACHE, cwd=ROOT / "zig/tests")
        assert runner.classes == ("parents", "buggy", "parcels", "quotes")
        assert runner.history("quotes", "q").error == "late"
        assert not runner.mocks.unmatched()
