"""Settings for the tests of every part."""

import os
import ssl
import sysconfig
from types import SimpleNamespace

import pytest
from hypothesis import settings

from wkflow_runner import Runner
from wkflow_runner.orders import Orders

# The set-up puts every tool beside this Python, so tests find them without an activated venv.
os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]

# The developer's own settings must not aim a test at their server.
os.environ.pop("WKFLOW_URL", None)
os.environ.pop("WKFLOW_TOKEN", None)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def tls(tmp_path_factory):
    """A server's TLS context, its key and chain in one file, and the CA file that trusts it."""
    import trustme  # It is slow to import, and few tests need it.

    authority, folder = trustme.CA(), tmp_path_factory.mktemp("tls")
    pem, ca_file = folder / "server.pem", folder / "ca.pem"
    certificate = authority.issue_cert("127.0.0.1", "gateway.localhost")
    certificate.private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(ca_file)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    return SimpleNamespace(context=context, pem=pem, ca_file=ca_file)


@pytest.fixture
def runner():
    """The orders example, on the real clock."""
    with Runner({"orders": Orders()}) as runner:
        yield runner
