"""The tutorial, followed in an empty folder. It runs the shop's tests, on its components too."""

import doctest
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHOP = ROOT / "examples/shop"
BLOCK = re.compile(r"(?ms)^([^\n]*)\n\n```(\w+)\n(.*?)^```")
RUNNER_PORT = "8080"


class Reader:
    """Has a folder and terminals. Free ports stand in for those of the page."""

    def __init__(self, folder):
        self.folder = folder
        self.servers = {}
        self.ports = {port: free_port() for port in ("8000", RUNNER_PORT, "9000")}
        url = f"http://127.0.0.1:{self.ports[RUNNER_PORT]}"
        self.options = {
            "shell": True,
            "cwd": folder,
            "env": os.environ | {"CLONE": str(ROOT), "WKFLOW_URL": url},
        }

    def write(self, name, code):
        file = self.folder / name
        file.write_text(f"{file.read_text()}\n\n{code}" if file.exists() else code)

    def serve(self, command):
        if command.startswith("wkflow-runner"):
            command += f" --port {RUNNER_PORT}"
        port = self.ports[command.split()[-1]]
        self.stop(port)
        self.servers[port] = subprocess.Popen(f"exec {self.with_ports(command)}", **self.options)
        while not answers(port):
            assert self.servers[port].poll() is None, command
            time.sleep(0.1)

    def stop(self, port):
        if server := self.servers.pop(port, None):
            server.send_signal(signal.SIGINT)
            server.wait()

    def type(self, command, expected):
        # Where the page lets a second pass, a busy machine may need more.
        for _ in range(60 if command.startswith("sleep") else 1):
            run = subprocess.run(self.with_ports(command), stdout=subprocess.PIPE, **self.options)
            shown = run.stdout.decode().strip()
            if doctest.OutputChecker().check_output(expected.strip(), shown, doctest.ELLIPSIS):
                assert run.returncode == 0, command
                return
        pytest.fail(f"$ {command}\n{shown}")

    def with_ports(self, command):
        return re.sub(rf"\b({'|'.join(self.ports)})\b", lambda p: str(self.ports[p[0]]), command)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def reader(tmp_path):
    reader = Reader(tmp_path)
    yield reader
    for port in list(reader.servers):
        reader.stop(port)


@pytest.mark.timeout(1_200)  # Two builds, beside other tests.
def test_the_tutorial_leads_to_the_shop_and_its_components(reader):
    install, *blocks = BLOCK.findall((ROOT / "docs/tutorial.md").read_text())
    assert "pip install" in install[2]
    for introduction, language, text in blocks:
        if language == "sh":
            reader.serve(text.strip())
        elif language == "console":
            for command, expected in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", text):
                reader.type(command, expected)
        elif file := re.search(r"`(\w+\.py)`:$", introduction):
            reader.write(file[1], text)
        else:
            assert text in (SHOP / "test_shop.py").read_text()

    for file in SHOP.glob("*.py"):
        assert (reader.folder / file.name).read_text() == file.read_text()
    assert sorted(file.name for file in reader.folder.glob("*.wasm")) == [
        "fulfil.wasm",
        "ship.wasm",
    ]
