"""Which certificates to trust: a CA file's, or the usual ones (H9)."""

from __future__ import annotations

import functools
import os
import ssl

import httpx

from wkflow._core.endpoint import Endpoint


def tls_context(endpoint: Endpoint, ca_file: str | os.PathLike[str] | None) -> ssl.SSLContext:
    """The context for connections to ``endpoint``. A CA file that is no use is a ValueError."""
    if ca_file is not None:
        return _context_trusting(ca_file)
    if endpoint.scheme == "https":
        return _default_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Never used, but httpx would load its own.


@functools.cache
def _default_context(*_environment: str | None) -> ssl.SSLContext:
    """Shared, because loading the usual certificates takes as long as fifty calls."""
    return httpx.create_ssl_context()


def _context_trusting(ca_file: str | os.PathLike[str]) -> ssl.SSLContext:
    """A context that trusts each certificate in the file, root or not, and no other."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        context.load_verify_locations(ca_file)
    except OSError as error:
        name = os.fspath(ca_file)
        raise ValueError(f"cannot use the CA file {name!r}: {error.strerror}") from error
    return context
