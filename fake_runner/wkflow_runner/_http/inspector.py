"""The inspector's files. The page itself reads and acts through the control API and the gateway."""

from __future__ import annotations

import functools
from importlib import resources

from wkflow._core.gateway import Reply

_SCRIPT = "text/javascript; charset=utf-8"
PATHS = {
    "/": ("index.html", "text/html; charset=utf-8"),
    "/inspector/style.css": ("style.css", "text/css; charset=utf-8"),
    "/inspector/icon.svg": ("icon.svg", "image/svg+xml"),
    **{
        f"/inspector/{name}": (name, _SCRIPT)
        for name in ("main.js", "api.js", "dom.js", "format.js", "overview.js", "timeline.js")
    },
}

# With trusted types required and no policy to make one, no string can ever be parsed as markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)


@functools.cache
def asset(path: str) -> Reply:
    name, content_type = PATHS[path]
    headers = (
        ("content-type", content_type),
        ("content-security-policy", _POLICY),
        ("cache-control", "no-cache"),
    )
    body = (resources.files("wkflow_runner._http") / "static" / name).read_bytes()
    return Reply(200, headers, body)
