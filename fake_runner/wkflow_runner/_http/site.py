"""What one server's routes share."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

from wkflow_runner._http.faults import Script
from wkflow_runner._http.listener import Listener
from wkflow_runner._http.request_log import RequestLog
from wkflow_runner._http.settings import Settings

if TYPE_CHECKING:
    from wkflow_runner import Runner


@attrs.define
class Site:
    runner: Runner
    settings: Settings
    script: Script = attrs.Factory(Script)
    log: RequestLog = attrs.Factory(RequestLog)
    listener: Listener = attrs.field(init=False)
