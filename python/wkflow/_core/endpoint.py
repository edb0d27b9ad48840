"""Where calls over HTTP go: the base URL, the token and the proxy (H1, H9)."""

from __future__ import annotations

import ipaddress
import os
import re
import urllib.request
from dataclasses import dataclass, field
from urllib.parse import quote

from wkflow._core import arguments
from wkflow._core.address import Address
from wkflow._core.call import Request
from wkflow._core.token import ASCII_SPACE, VISIBLE_ASCII, checked_token

DEFAULT_URL = "http://127.0.0.1:8080"

_MAX_HOST_BYTES = 254
_URL = re.compile(
    r"(?:(?P<scheme>[^:/]*)://)?(?P<host>\[[^/]*\]|[^:/]*)(?::(?P<port>[^/]*))?(?P<path>/.*)?"
)
_HOST_NAME = re.compile(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?")


@dataclass(frozen=True)
class Endpoint:
    scheme: str
    host: str
    """A name or an address; IPv6 in its brackets."""
    port: int | None
    path: str
    """Empty, or with a slash before it and none after it."""
    token: str = field(repr=False)

    @property
    def authority(self) -> str:
        return self.host if self.port is None else f"{self.host}:{self.port}"

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.authority}{self.path}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host.strip("[]")).is_loopback
        except ValueError:
            return self.host == "localhost"

    def proxy(self) -> str | None:
        """The proxy that the environment names for this endpoint. Loopback never has one."""
        if self.is_loopback or urllib.request.proxy_bypass(self.authority):
            return None
        proxies = urllib.request.getproxies()
        proxy = proxies.get(self.scheme) or proxies.get("all")
        return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def call_target(request: Request) -> str:
    """What follows the base URL (H1)."""
    class_name, id = Address.split(request.address)
    return f"/call/{quote(class_name, safe='')}/{quote(id, safe='')}{request.path}"


def find_endpoint(url: str | None, token: str | None) -> Endpoint:
    """Use what is given, else the environment, else the default."""
    token = checked_token(*_setting("token", token, "WKFLOW_TOKEN", ""))
    url_source, url = _setting("url", url, "WKFLOW_URL", DEFAULT_URL)
    try:
        return _parse(url, token)
    except ValueError as problem:
        # The URL is not repeated: one that is wrong may have a secret anywhere in it.
        raise ValueError(f"invalid {url_source}: {problem}") from None


def _setting(name: str, given: str | None, variable: str, default: str) -> tuple[str, str]:
    if given is not None:
        return name, arguments.text(name, given).strip(ASCII_SPACE)
    return variable, os.environ.get(variable, "").strip(ASCII_SPACE) or default


def _parse(url: str, token: str) -> Endpoint:
    if not VISIBLE_ASCII.fullmatch(url):
        raise ValueError("it has a space, a control character or a character outside ASCII")
    if "?" in url or "#" in url:
        raise ValueError("it must not have a query or a fragment")
    parts = _URL.fullmatch(url)
    assert parts is not None, "the pattern takes any line"
    scheme, host, port = parts["scheme"], parts["host"].lower(), parts["port"]
    if "@" in f"{host}{port}":
        raise ValueError("it must not have a user name or password; give a token instead")
    if scheme is None and port is None:
        raise ValueError("it must begin with http:// or https://, or be host:port")
    scheme = "http" if scheme is None else scheme.lower()
    if scheme not in ("http", "https"):
        raise ValueError("its scheme must be http or https")
    if not _is_host(host):
        raise ValueError("its host must be a name or an IP address")
    if port is not None and not (re.fullmatch(r"\d{1,5}", port) and 1 <= int(port) <= 65535):
        raise ValueError("its port must be a number from 1 to 65535")
    path = (parts["path"] or "").rstrip("/")
    if re.search(r"%(?![0-9A-Fa-f]{2})", path):
        raise ValueError("its path has a % that two hex digits do not follow")
    # HTTP libraries rewrite these, each in its own way.
    if re.search(r'["<>\\^`{|}]|/\.\.?(/|$)', path):
        raise ValueError("its path has a . or .. segment, or a character that needs a % escape")
    return Endpoint(scheme, host, None if port is None else int(port), path, token)


def _is_host(host: str) -> bool:
    if len(host) > _MAX_HOST_BYTES or "%" in host:
        return False
    try:
        if host.startswith("[") and host.endswith("]"):
            ipaddress.IPv6Address(host[1:-1])
            return True
        if re.fullmatch(r"[\d.]+", host):
            ipaddress.IPv4Address(host)
            return True
    except ValueError:
        return False
    return _HOST_NAME.fullmatch(host) is not None
