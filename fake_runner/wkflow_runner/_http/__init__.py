"""The runner over HTTP: the gateway, the control API and the inspector."""

try:
    from wkflow_runner._http.listener import bind
    from wkflow_runner._http.server import Server, serve
    from wkflow_runner._http.settings import Settings
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError(
        f"serving over HTTP needs {missing.name}: install wkflow with its `runner` extra "
        '(in a checkout: pip install ".[runner]")',
        name=missing.name,
    ) from None

__all__ = ["Server", "Settings", "bind", "serve"]
