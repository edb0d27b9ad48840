"""The inspector's files. The page itself reads and acts through the control API and the gateway."""

from __future__ import annotations

import functools
from importlib import resources

from wkflow._core.gateway import Reply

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


@functools.cache
def asset(path: str) -> Reply:
    file, content_type = PATHS[path]
    headers = (
        ("content-type", content_type),
        ("content-security-policy", _POLICY),
        ("cache-control", "no-cache"),
    )
    return Reply(200, headers, file.read_bytes())
