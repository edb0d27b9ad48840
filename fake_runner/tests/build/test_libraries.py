"""What a library does behind the user's back works in a component, or is an error."""

import json
import textwrap

import pytest

from wkflow_runner import Component, Runner
from wkflow_runner._build import build_workflow

FILES = {
    "uses_sdk.py": "import sdk\ndef flow(wf, input):\n return wf.step('probe', sdk.probe)",
    "site-packages/sdk/__init__.py": """
        import importlib, importlib.resources, os, pkgutil

        MODE = os.getenv("SDK_MODE", "sandbox")

        def probe():
            folder = os.path.dirname(__file__)
            try:
                os.path.exists(f"{folder}/huge.bin")
            except RuntimeError as error:
                huge = str(error)
            return [
                pkgutil.get_data(__name__, "rates/eu.txt").decode(),
                importlib.resources.files(__name__).joinpath("rates/eu.txt").read_text(),
                os.listdir(f"{folder}/rates"),
                importlib.import_module(f"{__name__}.{MODE}").NAME,
                huge.partition("/sdk/")[2][:21],
            ]
    """,
    "site-packages/sdk/sandbox.py": "NAME = 'late'",
    "site-packages/sdk/rates/eu.txt": "19",
    "site-packages/sdk/huge.bin": "x" * 2**24,
}


@pytest.mark.release
def test_a_librarys_files_and_variables(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(text))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    wasm = build_workflow("uses_sdk", "flow")

    classes = {"unset": Component(wasm), "set": Component(wasm, env={"SDK_MODE": "live"})}
    with Runner(classes, clock="manual") as runner:
        for name in classes:
            runner.client(name).start("a")
        output = json.loads(runner.client("unset").result("a"))
        assert output == ["19", "19", ["eu.txt"], "late", "huge.bin was left out"]
        assert "SDK_MODE is set, but sdk read it" in runner.client("set").status("a").error
