import importlib
import shutil
import sys

import pytest

from c.tests.toolchain import C_DIR, install, run
from python.tests.conftest import no_proxy_variables, serve  # noqa: F401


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
