"""Who may use a served runner. Above all, no web page that its user happens to have open."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping

from wkflow._core.gateway import Reply, check_access, refusal
from wkflow_runner._http.settings import Settings, is_loopback

_HOST = re.compile(rb"(?:\[(?P<ipv6>[^\]]*)\]|(?P<name>[^:]*))(?::\d*)?")


def check(settings: Settings, headers: Mapping[bytes, bytes], *, for_admin: bool) -> Reply | None:
    """The refusal of a request, if it has one."""
    refused = check_host(headers, settings.token) or _check_origin(headers)
    if refused or settings.token is None:
        return refused
    authorization = headers.get(b"authorization")
    return check_access(authorization, settings.token, settings.admin_token, for_admin=for_admin)


def check_host(headers: Mapping[bytes, bytes], token: str | None) -> Reply | None:
    """A page can point a name of its own at loopback; then only ``Host`` gives it away."""
    if token is None and not _names_loopback(headers.get(b"host", b"localhost")):
        return refusal(403, "foreign Host header: use a loopback address, or serve with a token")
    return None


def _check_origin(headers: Mapping[bytes, bytes]) -> Reply | None:
    origin = headers.get(b"origin")
    if origin is not None:
        # A proxy may have taken TLS off, so either scheme is this server's own.
        host = headers.get(b"host", b"").lower()
        if origin.lower() not in (b"http://" + host, b"https://" + host):
            return refusal(403, "foreign Origin header: other web pages may not use this runner")
    # A browser sends no Origin when it loads an image or a frame, but it does send this.
    if headers.get(b"sec-fetch-site", b"none") not in (b"same-origin", b"none"):
        return refusal(403, "cross-site request: other web pages may not use this runner")
    return None


@functools.lru_cache(maxsize=8)
def _names_loopback(header: bytes) -> bool:
    parts = _HOST.fullmatch(header)
    if parts is None:
        return False
    return is_loopback((parts["ipv6"] or parts["name"] or b"").decode("latin-1"))
