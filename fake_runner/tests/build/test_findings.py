"""What a build finds by reading the sources. None of these gets as far as componentize-py."""

import sys
import textwrap

import pytest

from wkflow_runner._build import build_workflow
from wkflow_runner._build.bundle import Bundle
from wkflow_runner._build.findings import BuildError


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes files, and bundles the module `shop`. Those under lib/ count as installed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), str(tmp_path / "site-packages"), *sys.path])

    def bundle(files):
        for name, text in ({"shop.py": files} if isinstance(files, str) else files).items():
            file = tmp_path / name.replace("lib/", "site-packages/")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(textwrap.dedent(text).encode())
        bundle = Bundle()
        bundle.add("shop", is_users=True)
        return bundle

    return bundle


@pytest.mark.parametrize(
    ("source", "finding"),
    [
        ("import ssl", "1 (module shop): imports ssl, but a component has no ssl"),
        ("def f():\n from ssl import SSLContext", "2 (module shop): imports ssl, but"),
        ("import ctypes.util", "1 (module shop): imports ctypes.util, but"),
        ("import requests", "1 (module shop): imports requests, but a component has no sockets"),
        ("def f():\n import no_such", "2 (module shop): imports no_such, which is not installed"),
        ("import threading as t\nt.Thread()", "2 (module shop): uses threading.Thread, but"),
        (
            "def f():\n Pool()\nfrom concurrent.futures import ThreadPoolExecutor as Pool",
            "2 (module shop): uses concurrent.futures.ThreadPoolExecutor, but",
        ),
        ("def f(loop):\n loop.run_in_executor()", "2 (module shop): uses run_in_executor, but"),
        ("import subprocess\nlambda: subprocess.run([])", "2 (module shop): uses subprocess.run"),
        ("from urllib import request\nrequest.urlopen", "2 (module shop): uses urllib.request."),
        ("import hashlib\nlambda: hashlib.scrypt()", "2 (module shop): uses hashlib.scrypt, but"),
        (
            "import importlib\nlambda m: importlib.import_module(m)",
            "2 (module shop): imports a comp",
        ),
        ("\ufeffimport os\r\nimport ssl\r\n", "2 (module shop): imports ssl"),
    ],
)
def test_it_names_the_line_that_would_fail(project, source, finding):
    (found,) = project(source).findings
    assert str(found).startswith(f"shop.py:{finding}")


def test_a_native_dependency_is_traced_to_the_users_import(project):
    project({"shop.py": "import models", "models.py": "\nfrom pydantic import BaseModel"})
    with pytest.raises(BuildError) as raised:
        build_workflow("shop", "order")
    heading, finding, way_out = str(raised.value).split("\n")
    assert heading == "this would go wrong in a component:" and "Workers run any" in way_out
    assert finding.startswith("  models.py:2 (module models): imports pydantic, which at ")
    assert "(module pydantic_core) imports pydantic_core._pydantic_core, which is native" in finding


@pytest.mark.parametrize("name", ["mailbox", "compression"])
def test_a_module_with_the_name_of_a_standard_one_is_found(project, monkeypatch, name):
    monkeypatch.delitem(sys.modules, name, raising=False)
    (found,) = project({"shop.py": f"import json, os, ast, {name}", f"{name}.py": ""}).findings
    assert str(found).startswith(f"{name}.py:1 (module {name}): has the name of a standard module")
    with pytest.raises(BuildError, match="has the name of a standard module"):
        build_workflow(name, "order")


def test_a_library_that_needs_ssl_is_found(project):
    (found,) = project({"shop.py": "def f():\n import sdk", "lib/sdk.py": "import ssl"}).findings
    assert str(found).startswith(
        "shop.py:2 (module shop): imports sdk, which at site-packages/sdk.py:1 (module sdk) "
        "imports ssl, but"
    )


@pytest.mark.parametrize(
    "source",
    [
        "try:\n import ssl\nexcept ImportError:\n pass",
        "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n import pydantic",
        'import threading\nif __name__ == "__main__":\n threading.Thread()',
        'import sys, threading\nif sys.platform != "wasi":\n threading.Thread()',
        "import threading\nthreading.Lock()\ndef f(thread: threading.Thread): pass",
        "import sys\nif sys.version_info < (3, 0):\n import no_such",
    ],
)
def test_what_a_component_never_runs_is_no_finding(project, source):
    assert project(source).findings == []


def test_it_bundles_what_is_imported_or_read_and_nothing_else(project):
    bundle = project(
        {
            "shop.py": "import sdk\nopen('prices.csv')\ndef f():\n from parts import tax",
            "prices.csv": "",
            "test_shop.py": "",
            "parts/__init__.py": "",
            "parts/tax.py": "from . import rates",
            "parts/rates.py": "",
            "lib/sdk/__init__.py": "import threading\ndef f():\n import ssl, extra, sdk.fast",
            "lib/sdk/fast.py": "",
            "lib/sdk/fast.abi3.so": "",
            "lib/sdk/table.json": "",
            "lib/extra.py": "",
        }
    )
    assert bundle.findings == []
    assert set(bundle.files) == {
        *("shop.py", "prices.csv", "parts/__init__.py", "parts/tax.py", "parts/rates.py"),
        *(f"site-packages/sdk/{name}" for name in ("__init__.py", "fast.py", "table.json")),
    }


def test_a_named_file_is_bundled_however_its_path_is_written(project):
    files = ["prices.2030.csv", "price list.csv", "VERSION", "tax.csv", "data/eu/vat.json"]
    source = f"""
        {files[:3]}, "./tax.csv", HERE / "data" / "eu" / "vat.json"
        ".env", "data/../.env", "{"long" * 100}"
    """
    bundle = project({"shop.py": source, **dict.fromkeys([*files, ".env", "data/other.json"], "")})
    assert set(bundle.files) == {"shop.py", *files}
    assert bundle.nearby - {*files} == {"data/other.json"}


def test_a_star_import_of_the_runner_takes_every_public_name(project):
    assert "wkflow_runner._runner.replay" in {
        module.name for module in project("from wkflow_runner import *").modules.values()
    }


@pytest.mark.parametrize(("name", "asked"), [("my_shop", "'My-Shop'"), ("shop", "__name__")])
def test_the_users_code_can_look_its_own_version_up(project, name, asked):
    metadata = f"{name}-1.2.dist-info/METADATA"
    source = f"from importlib.metadata import version\nversion({asked})"
    bundle = project({"shop.py": source, f"lib/{metadata}": f"Name: {name}\nVersion: 1.2\n"})
    assert set(bundle.files) == {"shop.py", metadata}
