"""The routes of the control API that read and repair records. The inspector needs no others."""

from __future__ import annotations

from typing import Protocol

import attrs

from wkflow import STATES
from wkflow._core.fields import Fields
from wkflow_runner._history.history import History
from wkflow_runner._history.records import Instance, Page
from wkflow_runner._http.control import ControlRoute, Json
from wkflow_runner._http.hex_history import with_hex


class Records(Protocol):
    """As `Runner` has them."""

    @property
    def classes(self) -> tuple[str, ...]: ...

    @property
    def clock(self) -> str: ...

    def now(self) -> int: ...

    def counts(self) -> dict[str, dict[str, int]]: ...

    def instances(
        self,
        class_name: str | None,
        state: str | None,
        *,
        after: str | None,
        limit: int,
        search: str,
    ) -> Page: ...

    def history(self, class_name: str, id: str) -> History: ...

    def fork(self, class_name: str, id: str, new_id: str, *, at: int, rerun: bool) -> Instance: ...


@attrs.define
class RecordRoutes:
    records: Records
    reload_error: str | None = None
    """Why the latest edit is not being served."""

    def table(self) -> list[ControlRoute]:
        return [
            ("GET", "/runner", self.overview),
            ("GET", "/clock", self.clock),
            ("GET", "/instances", self.instances),
            ("GET", "/instances/{class_name}/{id}", self.history),
            ("POST", "/instances/{class_name}/{id}/fork", self.fork),
        ]

    def overview(self, fields: Fields) -> Json:
        return {
            **self.clock(fields),
            "classes": self.records.classes,
            "counts": self.records.counts(),
            "reload_error": self.reload_error,
        }

    def clock(self, fields: Fields) -> Json:
        fields.finish()
        return {"clock": self.records.clock, "now": self.records.now()}

    def instances(self, fields: Fields) -> Json:
        class_name = fields.text("class", None)
        state = fields.choice("state", STATES, None)
        after = fields.text("after", None)
        limit = fields.text("limit", "100")
        search = fields.text("search", "")
        fields.finish()
        if not limit.isdecimal():
            raise ValueError('"limit" must be a whole number')
        page = self.records.instances(
            class_name, state, after=after, limit=int(limit), search=search
        )
        return {"instances": [one.to_json() for one in page.instances], "next": page.next}

    def history(self, fields: Fields, class_name: str, id: str) -> Json:
        as_hex = fields.choice("bytes", ["hex"], None)
        fields.finish()
        found = self.records.history(class_name, id)
        return with_hex(found) if as_hex else found.to_json()

    def fork(self, fields: Fields, class_name: str, id: str) -> Json:
        new_id: str = fields.text("new_id")
        at: int = fields.integer("at")
        rerun = fields.flag("rerun", False)
        fields.finish()
        return self.records.fork(class_name, id, new_id, at=at, rerun=rerun).to_json()
