"""Where calls over HTTP go: the base URL, the token and the proxy (H1, H9)."""

from __future__ import annotations

import ipaddress
import os
import re
import urllib.request
from dataclasses import dataclass, field
from urllib.parse import quote

import httpx

from wkflow._core import arguments
from wkflow._core.address import Address
from wkflow._core.call import Request
from wkflow._core.token import ASCII_SPACE, checked_token

DEFAULT_URL = "http://127.0.0.1:8080"

_HOST_AND_PORT = re.compile(r"[^/]+:\d+(/.*)?")


@dataclass(frozen=True)
class Endpoint:
    scheme: str
    host: str
    port: int | None
    path: str
    """Empty, or with a slash before it and none after it."""
    token: str = field(repr=False)

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port is None else f"{host}:{self.port}"

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.authority}{self.path}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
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


def _parse(text: str, token: str) -> Endpoint:
    if "?" in text or "#" in text:
        raise ValueError("it must not have a query or a fragment")
    try:
        url = httpx.URL(f"http://{text}" if _HOST_AND_PORT.fullmatch(text) else text)
        host = url.raw_host.decode().encode("idna").decode()  # As a socket will, so it fails here.
    except (httpx.InvalidURL, ValueError):
        raise ValueError("it is not a URL") from None
    if url.scheme not in ("http", "https"):
        raise ValueError("it must begin with http:// or https://, or be host:port")
    if url.userinfo:
        raise ValueError("it must not have a user name or password; give a token instead")
    if not host:
        raise ValueError("it has no host")
    if url.port is not None and not 1 <= url.port <= 65535:
        raise ValueError("its port must be a number from 1 to 65535")
    return Endpoint(url.scheme, host, url.port, url.raw_path.decode().rstrip("/"), token)
