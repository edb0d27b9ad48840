"""The wheel, installed beside a package that owns wasmkeep/__init__.py and wasmkeep/workflow.py."""

import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib.metadata import version
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[2]
SDK = {
    "wasmkeep/__init__.py": "import os\nassert not os.environ.get('OUTSIDE'), 'only in an actor'\n",
    "wasmkeep/workflow.py": "Client = 'theirs'\n",
}
WHOSE = "from wasmkeep import workflow; print(workflow.Client)"


def sdk_wheel(folder):
    info = "sdk-1.dist-info"
    files = {
        **SDK,
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: sdk\nVersion: 1\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(folder / "sdk-1-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return wheel.filename


def test_nothing_is_overwritten_or_removed(tmp_path):
    def run(*command, **env):
        return subprocess.check_output(command, cwd=tmp_path, env=env or None, text=True)

    def pip(*arguments):
        run(sys.executable, "-m", "pip", "--python", programs / "python", *arguments)

    def sdk_files():
        return {name: (packages / name).read_text() for name in SDK}

    venv.create(tmp_path / "venv", symlinks=True)
    programs = tmp_path / "venv/bin"
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    # The dependencies are borrowed. Python reads no .pth file there, so the checkout is not.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    (ours,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])

    pip("install", "--no-index", "--no-deps", "--no-compile", "-I", sdk_wheel(tmp_path))
    pip("install", "--no-index", "--no-deps", "--no-compile", "-I", ours)
    assert sdk_files() == SDK
    assert run(programs / "python", "-c", WHOSE) == "<class 'wkflow._client.Client'>\n"
    for command in ("wkflow", "wkflow-runner", "wkflow-conformance"):
        assert command in run(programs / command, "--help", OUTSIDE="1")
        assert run(programs / command, "--version") == f"{command} {version('wkflow')}\n"

    pip("uninstall", "-y", "wkflow")
    assert sdk_files() == SDK
    assert run(programs / "python", "-c", WHOSE) == "theirs\n"
