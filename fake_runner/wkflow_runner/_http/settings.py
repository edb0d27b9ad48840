"""Where and how a runner is served."""

from __future__ import annotations

import ipaddress
import ssl

import attrs

from wkflow._core.token import checked_token


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _host(host: str) -> str:
    return host.removeprefix("[").removesuffix("]")


def _token(token: str | None) -> str | None:
    return checked_token("token", token or "") or None


@attrs.frozen
class Settings:
    host: str = attrs.field(converter=_host)
    port: int
    token: str | None = attrs.field(converter=_token, repr=False)
    """With none, the server is open to every program on this machine."""
    admin_token: str | None = attrs.field(converter=_token, repr=False)
    """For records, repair and metrics. A development server has the same token here."""
    tls: ssl.SSLContext | None = None

    def __attrs_post_init__(self) -> None:
        if self.token is None and not is_loopback(self.host):
            raise ValueError(
                f"{self.host!r} is not a loopback address, so serving on it needs a token (--token)"
            )
        if not 0 <= self.port <= 65535:
            raise ValueError("the port must be from 0 to 65535")

    def url(self, port: int) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'http' if self.tls is None else 'https'}://{host}:{port}"
