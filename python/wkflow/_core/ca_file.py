"""Which certificates to trust: a CA file's, however it was saved, or the usual ones (H9)."""

from __future__ import annotations

import base64
import binascii
import functools
import os
import re
import ssl
from pathlib import Path

from wkflow._core.endpoint import Endpoint

_MAX_BYTES = 16_777_216
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----([^-]*)-----END CERTIFICATE-----")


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
    import httpx  # Slow to import.

    return httpx.create_ssl_context()


def _context_trusting(ca_file: str | os.PathLike[str]) -> ssl.SSLContext:
    """A context that trusts each certificate in the file, root or not, and no other."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        context.load_verify_locations(cadata=_certificates(Path(ca_file)))
    except (OSError, ValueError) as error:
        if isinstance(error, ssl.SSLError | binascii.Error):
            reason = "it holds a damaged certificate"
        else:
            reason = getattr(error, "strerror", None) or str(error)
        raise ValueError(f"cannot use the CA file {os.fspath(ca_file)!r}: {reason}") from error
    return context


def _certificates(path: Path) -> bytes:
    with path.open("rb") as file:
        saved = file.read(_MAX_BYTES + 1)
    if len(saved) > _MAX_BYTES:
        raise ValueError("it is larger than 16 MiB")
    # Without its NULs, UTF-16 is ASCII. The decoder skips white space.
    found = b"".join(map(base64.b64decode, _CERTIFICATE.findall(saved.replace(b"\0", b""))))
    if not found:
        raise ValueError("it holds no certificate in PEM form")
    return found
