"""Every system in every setting, as a trial."""

from __future__ import annotations

import json
import sys
from dataclasses import dataclass

from benchmarks.figures import Sample
from benchmarks.stage import Stage, output_of

_PEER_STEPS_DIVISOR = 5
"""The peers take a shorter workflow, which spares minutes and can only favour them."""


@dataclass(frozen=True)
class Contestant:
    name: str
    program: str
    setting: str

    def __call__(self, stage: Stage) -> list[Sample]:
        is_ours = self.program == "wkflow"
        printed = output_of(
            *(sys.executable if is_ours else stage.peers, "-m", f"{__package__}.{self.program}"),
            *(self.setting, stage.new_folder(), stage.sizes.seconds),
            stage.sizes.steps // (1 if is_ours else _PEER_STEPS_DIVISOR),
            *stage.wanted,
        )
        found = json.loads(printed.splitlines()[-1])
        return [Sample(measure, self.name, value) for measure, value in found.items()]


IN_MEMORY = Contestant("wkflow, in process, in memory", "wkflow", "memory")
OVER_HTTP = Contestant("wkflow, over HTTP, WAL, full sync", "wkflow", "http")
PRODUCTION = Contestant("wkflow, serve --production, WAL, full sync", "wkflow", "production")
COMPONENT = Contestant("wkflow, a JavaScript component, in process", "wkflow", "memory,javascript")
BUILT = Contestant("wkflow, a built component, in process", "wkflow", "memory,built")
BUILT_OVER_HTTP = Contestant(
    "wkflow, a built component, over HTTP, full sync", "wkflow", "http,built"
)

DURABLE_DBOS = (
    Contestant("DBOS, rollback journal, full sync (its default)", "dbos", "delete,full"),
    Contestant("DBOS, WAL, full sync", "dbos", "wal,full"),
)
DURABLE_PEERS = (
    *DURABLE_DBOS,
    Contestant("Temporal, rollback journal, full sync", "temporal", "delete,full"),
    Contestant("Temporal, WAL, full sync", "temporal", "wal,full"),
)
TEMPORAL_IN_MEMORY = Contestant("Temporal, in memory", "temporal", "memory")
PEERS = (
    *DURABLE_PEERS,
    Contestant("DBOS, WAL, normal sync", "dbos", "wal,normal"),
    TEMPORAL_IN_MEMORY,
)
