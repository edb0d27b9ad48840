"""A program frozen with PyInstaller, with no options, has all that the runner loads late."""

import subprocess
import sys
from pathlib import Path

import pytest

from examples.actors.build import example

pytestmark = pytest.mark.release

PAGE = Path(__file__).parents[2] / "fake_runner/wkflow_runner/_http/static"

PROGRAM = """
import dataclasses, pathlib, sys

import httpx

import wkflow
import wkflow_runner

@dataclasses.dataclass
class Line:
    item: str

async def reserve(item):
    return Line(item)

def saga(wf, input):
    [line, _] = wf.map("reserve", reserve, ["lamp", "desk"], returns=Line)
    return f"{line.item} {wf.uuid().version} {wf.random().random() < 1}"

page, component = map(pathlib.Path, sys.argv[1:])
for name in set(wkflow_runner.__all__) - {"RunnerFactory"}:
    getattr(wkflow_runner, name)

classes = {"saga": saga, "checkout": wkflow_runner.Component(component)}
with wkflow_runner.Runner(classes, db="runner.db") as runner:
    url = runner.serve().url
    with wkflow.Client("saga", url=url) as client:
        client.start("a")
        print(client.result("a").decode())
    with httpx.Client(base_url=url, trust_env=False) as http:
        print(http.post("/actor/checkout/a/").text)
        for file in page.iterdir():
            path = "/" if file.name == "index.html" else f"/inspector/{file.name}"
            assert http.get(path).content == file.read_bytes(), path
"""


def test_a_frozen_program_runs_workflows_and_components_and_serves_the_inspector(tmp_path):
    (tmp_path / "shop.py").write_text(PROGRAM)
    freeze = [sys.executable, "-m", "PyInstaller", "--log-level=WARN", "shop.py"]
    subprocess.run(freeze, cwd=tmp_path, check=True)

    command = [tmp_path / "dist/shop/shop", PAGE, example("c")]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert printed.splitlines()[:2] == ["lamp 4 True", "try /place or /approve"]
