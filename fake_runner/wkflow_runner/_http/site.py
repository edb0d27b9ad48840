"""What one server's routes share."""

from __future__ import annotations

from collections.abc import Callable

import attrs

from wkflow._core.call import Message, Response
from wkflow_runner._http.faults import Script
from wkflow_runner._http.listener import Listener
from wkflow_runner._http.request_log import RequestLog
from wkflow_runner._http.settings import Settings
from wkflow_runner._runner.runner import Runner


@attrs.define
class Site:
    runner: Runner
    settings: Settings
    front: Callable[[Message], Response] | None = None
    script: Script = attrs.Factory(Script)
    log: RequestLog = attrs.Factory(RequestLog)
    listener: Listener = attrs.field(init=False)
