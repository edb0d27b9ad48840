"""The snippets of docs/conformance.md."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from conformance.tests.command import ROOT
from docs.tests.pages import snippets
from wkflow_conformance._clients import find_clients
from wkflow_conformance._mutants import read_mutants
from wkflow_runner import Runner
from wkflow_runner.orders import Orders


@pytest.mark.release
def test_the_commands(command):
    lines = snippets("conformance.md", "sh")
    with Runner({"orders": Orders()}) as runner:
        url = runner.serve().url
        for line in lines:
            program, *arguments = shlex.split(line.replace("$WKFLOW_URL", url).partition(">")[0])
            ran = command(*arguments, *([] if arguments[0] == "fuzz" else ["-j", 1]))
            assert (program, ran.status) == ("wkflow-conformance", 0), ran.out

    assert "PASSED" in Path("matrix.html").read_text()


def test_the_case(command):
    Path("mine.toml").write_text(snippets("conformance.md", "toml")[2])

    assert command("run", "--client", "python", "--cases", "mine.toml").status == 0


def test_the_conversation():
    (conversation,) = snippets("conformance.md", "text")
    said = re.findall(r"^-> (.*\n)", conversation, re.MULTILINE)
    greeting, *replies = map(json.loads, re.findall(r"^<- (.*)", conversation, re.MULTILINE))
    frame = "0000000777616974696e67 000000000000002a 0000000470616964" + "00" * 23 + "03"
    answer = {"kind": "answer", "status": 200, "headers": [["wkflow-relayed", "1"]]}

    with Runner({"orders": Orders()}) as runner:
        server = runner.serve()
        server.add_faults([{**answer, "body": bytes.fromhex(frame)}])
        assert b"http://127.0.0.1:9000".hex() in said[0]
        requests = "".join(said).replace(b"http://127.0.0.1:9000".hex(), server.url.encode().hex())
        driver = [sys.executable, "-m", "wkflow_conformance._python.driver"]
        heard = subprocess.check_output(driver, input=requests, text=True).splitlines()

    assert set(greeting["features"]) < set(json.loads(heard[0])["features"])
    assert [json.loads(line) for line in heard[1:]] == replies


def test_the_manifest_and_the_mutant(tmp_path):
    folder = tmp_path / "conformance" / "drivers" / "go"
    folder.mkdir(parents=True)
    for name, text in zip(
        ["driver", "mutants"], snippets("conformance.md", "toml")[:2], strict=True
    ):
        (folder / f"{name}.toml").write_text(text)

    (mutant,) = read_mutants(find_clients(tmp_path)["go"])
    assert (ROOT / mutant.file).read_text().count(mutant.find) == 1
