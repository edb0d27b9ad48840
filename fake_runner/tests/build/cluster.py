"""What an operator has of a cluster: the built gateway, and no control API."""

from wkflow_runner import Component
from wkflow_runner._build import build_gateway
from wkflow_runner._http import BackgroundServer, Settings
from wkflow_runner._http.calls import Gateway

TOKEN, ADMIN_TOKEN = "callers", "0perators"


def serve_gateway(runner):
    env = {"WKFLOW_TOKEN": TOKEN, "WKFLOW_ADMIN_TOKEN": ADMIN_TOKEN}
    front = Component(build_gateway(), env={**env, "WKFLOW_CLASSES": ",".join(runner.classes)})
    settings = Settings("127.0.0.1", 0, None, None)
    return BackgroundServer(settings, {}, Gateway(runner, settings, front))
