"""The Python driver, able to reach only the loopback ports that the suite has named to it.

A mechanical change can lose a URL's port or its proxy, and must not then call a stranger.
"""

from __future__ import annotations

import os
import re
import sys
from typing import Any

from wkflow_conformance._python import driver

_HOSTS = ("127.0.0.1", "0.0.0.0", "localhost")
_GIVEN_BY_THE_SYSTEM = range(32768, 65535)  # A port outside these is a case's own text.


class Fenced(driver.Blocking):
    def __init__(self) -> None:
        self._ports: set[int] = set()
        sys.addaudithook(self._audit)

    def open(self, class_name: str | bytes, settings: dict[str, Any]) -> Any:
        variables = (
            os.environ.get(name, "") for name in ("WKFLOW_URL", "http_proxy", "https_proxy")
        )
        named = re.findall(r":(\d+)", " ".join([settings.get("url", ""), *variables]))
        self._ports = {port for port in map(int, named) if port in _GIVEN_BY_THE_SYSTEM}
        return super().open(class_name, settings)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.getaddrinfo" and arguments[0] not in _HOSTS:
            raise ConnectionRefusedError("that host is not the suite's")
        if event == "socket.connect":
            host, port, *_ = arguments[1]
            if host not in _HOSTS or port not in self._ports:
                raise ConnectionRefusedError("that port is not the suite's")


if __name__ == "__main__":
    driver.serve(Fenced())
