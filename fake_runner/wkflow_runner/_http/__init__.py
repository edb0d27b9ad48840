"""The runner over HTTP: the gateway, the control API, the inspector and monitoring."""

try:
    from wkflow_runner._http.listener import bind
    from wkflow_runner._http.server import BackgroundServer
    from wkflow_runner._http.settings import Settings
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError(
        f"serving over HTTP needs {missing.name}: install wkflow with its `runner` extra "
        '(in a checkout: pip install ".[runner]")',
        name=missing.name,
    ) from None

__all__ = ["BackgroundServer", "Settings", "bind"]
