"""``wkflow-runner build``, as a user runs it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from wkflow_runner._build import build_gateway
from wkflow_runner._build.findings import BuildError
from wkflow_runner._build.trial import try_component

COMMAND = Path(sys.executable).with_name("wkflow-runner")


@pytest.fixture
def command(tmp_path):
    shutil.copytree(Path(__file__).with_name("sample"), tmp_path, dirs_exist_ok=True)
    (tmp_path / "old.wasm").write_bytes(b"old")

    def run(*arguments, **env):
        options = {"cwd": tmp_path, "env": os.environ | env, "text": True, "timeout": 600}
        return subprocess.run([COMMAND, *arguments], capture_output=True, **options)

    return run


def test_what_has_not_changed_is_not_built_again(command, tmp_path, shop_wasm):
    (tmp_path / "unrelated.py").write_text("import ssl")
    done = command("build", "built_shop:shop", "-o", "old.wasm")
    assert (done.returncode, done.stdout) == (0, "old.wasm\n")
    assert done.stderr.splitlines() == [
        "reading built_shop and what it imports",
        "nothing has changed since an earlier build",
    ]
    assert (tmp_path / "old.wasm").read_bytes() == shop_wasm.read_bytes()


@pytest.mark.parametrize(
    ("spec", "source", "message"),
    [
        ("shop", "", "shop: expected module:function, such as shop.flows:refund"),
        ("shop:order", "", "shop:order: the module shop has no order"),
        ("shop:order", "def order(wf): pass", "a workflow must take two arguments"),
        (
            "shop:order",
            "import ssl\ndef order(wf, input): pass",
            "this would go wrong in a component:\n  shop.py:1 (module shop): imports ssl, but",
        ),
        (
            "shop:order",
            "import threading as t\nt.Thread(target=t.Event().wait).start()\norder=lambda a, b: 1",
            "this would go wrong in a component:\n  shop.py:2 (module shop): uses threading.T",
        ),
    ],
)
def test_a_failed_build_says_why_and_leaves_the_old_file(command, tmp_path, spec, source, message):
    (tmp_path / "shop.py").write_text(source)
    done = command("build", spec, "-o", "old.wasm")
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and "Traceback" not in done.stderr
    assert (tmp_path / "old.wasm").read_bytes() == b"old"


@pytest.mark.release
def test_what_goes_wrong_as_a_module_is_imported_is_refused_at_its_line(command, tmp_path):
    (tmp_path / "shop.py").write_text(
        "import os, random, secrets, time, uuid, logging, datetime, string\n"
        "KEY = secrets.token_hex()\n"
        "ID = uuid.uuid4()\n"
        "CODE = random.Random().choice('abc')\n"
        "MODE = os.environ.get('MODE', 'sandbox')\n"
        "def order(wf, input):\n from built_parts import bank\n"
        "def stamp(): return datetime.datetime.now()\n"
        "SINCE = stamp()\n"
        "def late(at=time.time()): pass\n"
        "logging.warning('at %s', time.gmtime(0))\n"
        "URL = string.Template('$HOST/pay').safe_substitute(os.environ)\n"
    )
    done = command("build", "shop:order", BANK_URL="https://bank.example")
    assert done.returncode == 2
    for finding in (
        *(f"shop.py:{line} (module shop): draws a random value" for line in (2, 3, 4)),
        *(f"shop.py:{line} (module shop): reads the time as it is imported" for line in (8, 10)),
        "shop.py:5 (module shop): reads MODE as it is imported",
        "shop.py:12 (module shop): reads HOST as it is imported",
        "built_parts/bank.py:5 (module built_parts.bank): raises KeyError as it is imported: "
        "'BANK_URL'\n    from shop.py:7 (module shop)",
    ):
        assert finding in done.stderr
    assert "shop.py:11" not in done.stderr


def test_an_output_that_cannot_be_written_is_refused_before_the_build(command):
    for output in (".", "old.wasm/order.wasm"):
        done = command("build", "built_shop:shop", "-o", output)
        assert done.returncode == 2
        assert done.stderr.startswith(f"wkflow-runner: cannot write {output}: ")


@pytest.mark.release
def test_the_trial_refuses_what_a_host_would():
    with pytest.raises(BuildError, match=r"the component fails on our host: .*on-init"):
        try_component(build_gateway(), is_gateway=False)


def test_its_instances_are_listed_and_their_exports_replay(command, tmp_path, hosting):
    runner, shop = hosting(db=tmp_path / "db")
    shop.start("a", "saga")
    shop.send_event("a", "rejected")
    shop.wait("a")
    runner.close()

    assert "failed" in command("list", "--db=db").stdout
    exported = command("history", "shop", "--db=db", "--json").stdout
    assert [p["kind"] for p in json.loads(exported)["positions"]][-4:] == ["any", *["undo"] * 3]
    (tmp_path / "histories.jsonl").write_text(exported)
    replayed = command("replay", "shop=built_shop:shop", "histories.jsonl")
    assert replayed.returncode == 0, replayed.stdout + replayed.stderr
