"""The README's workflow, built by the README's commands."""

import re
import subprocess
from pathlib import Path

import pytest

from wkflow_runner import Component, Runner

README = (Path(__file__).parents[3] / "README.md").read_text()


@pytest.mark.release
def test_the_readmes_workflow_builds_and_runs(tmp_path):
    workflow, *_ = re.findall(r"(?ms)^```python\n(.*?)^```", README)
    *_, build = re.findall(r"(?ms)^```sh\n(.*?)^```", README)
    (tmp_path / "shop.py").write_text(workflow)
    subprocess.run(["sh", "-ec", build], cwd=tmp_path, check=True)

    with Runner({"orders": Component(tmp_path / "orders.wasm")}, clock="manual") as runner:
        orders = runner.client("orders")
        orders.start("o-1", "book")
        orders.send_event("o-1", "approved")
        assert orders.result("o-1") == b"shipped book"
