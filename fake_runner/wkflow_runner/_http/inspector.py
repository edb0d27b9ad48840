"""The inspector's files. The page itself reads and acts through the control API and the gateway."""

from __future__ import annotations

import functools
from importlib import resources

import attrs
from starlette.types import ASGIApp, Receive, Scope, Send

from wkflow._core.gateway import Reply
from wkflow_runner._http import guards
from wkflow_runner._http.asgi import headers_of, send_reply
from wkflow_runner._http.settings import Settings

_FOLDER = resources.files("wkflow_runner._http") / "static"
_CONTENT_TYPES = {
    "html": "text/html; charset=utf-8",
    "css": "text/css; charset=utf-8",
    "js": "text/javascript; charset=utf-8",
    "svg": "image/svg+xml",
}
PATHS = {
    "/" if file.name == "index.html" else f"/inspector/{file.name}": (file, content_type)
    for file in _FOLDER.iterdir()
    if (content_type := _CONTENT_TYPES.get(file.name.rpartition(".")[2]))
}

# With trusted types required and no policy to make one, no string can ever be parsed as markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)


def inspector_routes(settings: Settings, otherwise: ASGIApp) -> dict[str, ASGIApp]:
    """``otherwise`` gets the other methods, which a front may have a use for."""
    return {path: _File(settings, path, otherwise) for path in PATHS}


@attrs.frozen
class _File:
    """It needs no token: the page holds no data, and is what asks for one."""

    settings: Settings
    path: str
    otherwise: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] in ("GET", "HEAD"):
            refused = guards.check_host(headers_of(scope), self.settings.token)
            await send_reply(send, refused or asset(self.path))
        else:
            await self.otherwise(scope, receive, send)


@functools.cache
def asset(path: str) -> Reply:
    file, content_type = PATHS[path]
    headers = (
        ("content-type", content_type),
        ("content-security-policy", _POLICY),
        ("cache-control", "no-cache"),
    )
    return Reply(200, headers, file.read_bytes())
