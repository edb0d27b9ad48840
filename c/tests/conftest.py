import importlib
import os
import shutil
import ssl
import sys
from types import SimpleNamespace

import pytest
import trustme

from c.tests.toolchain import C_DIR, install, run
from wkflow_runner import Runner
from wkflow_runner.orders import Orders


@pytest.fixture(autouse=True)
def no_proxy_variables(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def runner():
    with Runner({"orders": Orders()}) as runner:
        yield runner


@pytest.fixture(scope="session")
def tls(tmp_path_factory):
    """A server's TLS context, and the CA file that trusts it."""
    authority = trustme.CA()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", "gateway.localhost").configure_cert(context)
    ca_file = tmp_path_factory.mktemp("tls") / "ca.pem"
    authority.cert_pem.write_to_path(ca_file)
    return SimpleNamespace(context=context, ca_file=ca_file)


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The prefix of a default build and install."""
    return install(tmp_path_factory.mktemp("prefix"), tmp_path_factory.mktemp("build"))


@pytest.fixture(scope="session")
def wkflow_c(tmp_path_factory):
    """The binding, as pip installs it from a copy of its folder."""
    folder = tmp_path_factory.mktemp("binding")
    shutil.copytree(C_DIR, folder / "c", ignore=shutil.ignore_patterns("build", "*.egg-info"))
    pip = (sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation")
    run(*pip, "--target", folder / "site", folder / "c", CFLAGS="-O0 -g0")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder / "site")
        return importlib.import_module("wkflow_c")
