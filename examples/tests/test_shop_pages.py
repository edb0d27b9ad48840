"""The pages that run the shop, followed in an empty folder.

Between them they run its tests on the fake runner, in production mode and on two workers.
"""

import doctest
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

ROOT = Path(__file__).parents[2]
SHOP = ROOT / "examples/shop"
BLOCK = re.compile(r"(?ms)^([^\n]*)\n\n```(\w+)\n(.*?)^```")
RUNNER_PORT = "8080"
PRINT_ENV = shlex.join(
    [sys.executable, "-Sc", "import json, os; print(json.dumps({**os.environ}))"]
)


class Reader:
    """Has a folder and terminals. Free ports stand in for those of the page."""

    def __init__(self, folder):
        self.folder = folder
        self.servers = {}
        self.ports = {port: str(free_port()) for port in (RUNNER_PORT, "9000", "9001", "9002")}
        url = f"http://127.0.0.1:{self.ports[RUNNER_PORT]}"
        self.env = os.environ | {"CLONE": str(ROOT), "WKFLOW_URL": url}

    def write(self, name, code):
        file = self.folder / name
        file.write_text(f"{file.read_text()}\n\n{code}" if file.exists() else code)

    def serve(self, command):
        if "--port" not in command:
            command += f" --port {RUNNER_PORT}"
        port = self.ports[command.split()[-1]]
        self.stop(port)
        self.servers[port] = self.start(f"exec {command}")
        while not answers(port):
            assert self.servers[port].poll() is None, command
            time.sleep(0.1)

    def stop(self, port):
        if server := self.servers.pop(port, None):
            server.send_signal(signal.SIGINT)
            server.wait()

    def type(self, command):
        """Give what the command prints. What it exports lasts, as in a terminal."""
        process = self.start(f"{command} && {PRINT_ENV} > .exported", stdout=subprocess.PIPE)
        shown = process.communicate()[0].decode().strip()
        assert process.returncode == 0, f"$ {command}\n{shown}"
        self.env = json.loads((self.folder / ".exported").read_text())
        return shown

    def start(self, command, **options):
        command = re.sub(
            rf"(?<=[: ])({'|'.join(self.ports)})\b", lambda p: self.ports[p[0]], command
        )
        return subprocess.Popen(["bash", "-c", command], cwd=self.folder, env=self.env, **options)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(port))) == 0


@pytest.fixture
def reader(tmp_path):
    reader = Reader(tmp_path)
    yield reader
    for port in reversed(list(reader.servers)):
        reader.stop(port)


def test_the_tutorial_leads_to_the_shop_in_production(reader):
    install, *blocks = BLOCK.findall((ROOT / "docs/tutorial.md").read_text())
    assert "pip install" in install[2]
    for introduction, language, text in blocks:
        if language == "sh":
            reader.serve(text.strip())
        elif language == "console":
            for command, expected in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", text):
                shown, checker = reader.type(command), doctest.OutputChecker()
                assert checker.check_output(expected.strip(), shown, doctest.ELLIPSIS), shown
        elif file := re.search(r"`(\w+\.py)`:$", introduction):
            reader.write(file[1], text)
        else:
            assert any(text in file.read_text() for file in SHOP.glob("*.py"))

    for file in SHOP.glob("*.py"):
        assert (reader.folder / file.name).read_text() == file.read_text()
    assert (reader.folder / "copy.db").exists()


@pytest.mark.release
def test_the_shop_runs_on_two_workers_behind_the_built_gateway(reader):
    shutil.copytree(SHOP, reader.folder, dirs_exist_ok=True)
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", (ROOT / "docs/where-to-run.md").read_text())
    for command in "".join(blocks).replace("\\\n", "").splitlines():
        if command.endswith(" &"):
            reader.serve(command.removesuffix(" &"))
        else:
            shown = reader.type(command)
    assert "6 passed" in shown

    admin = {"authorization": f"Bearer {reader.env['WKFLOW_ADMIN_TOKEN']}"}
    for port in ("9001", "9002"):
        metrics = httpx.get(f"http://127.0.0.1:{reader.ports[port]}/metrics", headers=admin)
        assert 'outcome="succeeded"' in metrics.text
