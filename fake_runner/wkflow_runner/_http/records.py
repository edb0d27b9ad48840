"""The routes of the control API that read and repair records. The inspector needs no others."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from concurrent.futures import wait
from itertools import islice

from wkflow._core import wire
from wkflow._core.address import Address
from wkflow._core.call import Message
from wkflow._core.errors import answer_text
from wkflow._core.fields import Fields
from wkflow_runner._errors import NoAnswer, UnknownInstance
from wkflow_runner._history.catalog import FILTERS, Catalog
from wkflow_runner._history.history import History
from wkflow_runner._history.names import check_names
from wkflow_runner._history.records import Instance
from wkflow_runner._host.threads import on_a_thread
from wkflow_runner._http.control import ControlRoute, Json
from wkflow_runner._http.hex_history import with_hex
from wkflow_runner._runner import forks
from wkflow_runner._runner.admin_client import AdminClient, OnlyStatus, Steps
from wkflow_runner._runner.runner import Runner

_INSTANCE = "/instances/{class_name}/{id}"
_WAIT_FOR_DUE_WORK_S = 0.5


class SharedRoutes(ABC):
    """Those that a runner and a cluster both have. A repair's GET says what its POST would do."""

    most_children = 1_000
    """How many children `relatives` looks at."""

    def __init__(self, catalog: Catalog, admin: AdminClient) -> None:
        self.catalog = catalog
        self.admin = admin

    @abstractmethod
    def about(self) -> Json:
        """The overview, but for its counts."""

    def before_reading(self, fields: Fields) -> None:
        """Takes the last of the fields."""
        fields.choice("wait", ["no"], None)
        fields.finish()

    def read_history(self, class_name: str, id: str) -> History:
        return self.catalog.history(class_name, id)

    def forks_of(self, original: Instance) -> list[str]:
        return []

    def table(self) -> list[ControlRoute]:
        return [
            ("GET", "/runner", self.overview),
            ("GET", "/instances", self.instances),
            ("GET", _INSTANCE, self.history),
            ("GET", f"{_INSTANCE}/relatives", self.relatives),
            ("POST", f"{_INSTANCE}/event", self.send_event),
            ("GET", f"{_INSTANCE}/resume", self.preview_resume),
            ("POST", f"{_INSTANCE}/resume", self.resume),
            ("GET", f"{_INSTANCE}/delete", self.preview_delete),
            ("POST", f"{_INSTANCE}/delete", self.delete),
        ]

    def overview(self, fields: Fields) -> Json:
        self.before_reading(fields)
        return {**self.about(), "counts": self.catalog.counts()}

    def instances(self, fields: Fields) -> Json:
        class_name = fields.text("class", None)
        state = fields.choice("state", FILTERS, None)
        after = fields.text("after", None)
        limit = fields.text("limit", "100")
        search = fields.text("search", "")
        self.before_reading(fields)
        page = self.catalog.instances(
            class_name, state, after=after, limit=_number("limit", limit), search=search
        )
        return {"instances": [one.to_json() for one in page.instances], "next": page.next}

    def history(self, fields: Fields, class_name: str, id: str) -> Json:
        as_hex = fields.choice("bytes", ["hex"], None)
        self.before_reading(fields)
        found = self.read_history(class_name, id)
        return with_hex(found) if as_hex else found.to_json()

    def relatives(self, fields: Fields, class_name: str, id: str) -> Json:
        """Its forks, and those of its children whose outcome it has not had."""
        fields.finish()
        history = self.read_history(class_name, id)
        ended = {event.name for event in history.events}
        links = (p.child for p in history.positions if p.child and p.state == "done")
        children = []
        for link in islice((one for one in links if one.event not in ended), self.most_children):
            with contextlib.suppress(NoAnswer, OnlyStatus):
                child = self.catalog._instance(Address(link.class_name, link.id))
                if child and child.parent in (None, history.instance.address):
                    children.append(child.to_json())
        return {"children": children, "forks": self.forks_of(history.instance)}

    def send_event(self, fields: Fields, class_name: str, id: str) -> Json:
        """With an idempotency key, this is for a class that knows no events with a key."""
        name, payload = fields.text("name"), fields.text("payload", "")
        address = _address(fields, class_name, id)
        event = Message(*wire.event_route(name.encode()), payload.encode())
        if (response := self.admin.make_call(address, event)).status != 200:
            raise RuntimeError(answer_text(response.body))
        return {}

    def preview_resume(self, fields: Fields, class_name: str, id: str) -> Json:
        return _steps(self.admin.resume(_address(fields, class_name, id), is_preview=True))

    def resume(self, fields: Fields, class_name: str, id: str) -> Json:
        return _steps(self.admin.resume(_address(fields, class_name, id)))

    def preview_delete(self, fields: Fields, class_name: str, id: str) -> Json:
        """Its steps are those whose undo will now never run."""
        state = self.admin.delete(_address(fields, class_name, id), is_preview=True)
        positions = self.read_history(class_name, id).positions if state == "held" else ()
        undone = {position.undoes for position in positions if position.state == "done"}
        left = [
            (index, position.name)
            for index, position in enumerate(positions)
            if position.undoable and position.attempts and index not in undone
        ]
        return {"state": state, **_steps(left)}

    def delete(self, fields: Fields, class_name: str, id: str) -> Json:
        state = fields.choice("state", FILTERS, None)
        return {"state": self.admin.delete(_address(fields, class_name, id), state)}


class RecordRoutes(SharedRoutes):
    """A runner's."""

    def __init__(self, runner: Runner) -> None:
        super().__init__(runner.core.catalog, runner.core.admin)
        self._runner = runner
        self.reload_error: str | None = None
        """Why the latest edit is not being served."""

    def table(self) -> list[ControlRoute]:
        return [
            *super().table(),
            ("GET", "/clock", self.clock),
            ("GET", f"{_INSTANCE}/fork", self.preview_fork),
            ("POST", f"{_INSTANCE}/fork", self.fork),
        ]

    def about(self) -> Json:
        runner = self._runner
        clock = {"clock": runner.clock, "now": runner.now()}
        return {**clock, "classes": runner.classes, "reload_error": self.reload_error}

    def before_reading(self, fields: Fields) -> None:
        """On the manual clock, what is due runs first. With ``wait=no``, it only gets a start."""
        is_hurried = fields.choice("wait", ["no"], None)
        fields.finish()
        core = self._runner.core
        core.check_open()
        if is_hurried and core.host.is_manual:
            wait([on_a_thread(core.settle)], _WAIT_FOR_DUE_WORK_S)
        else:
            core.settle()

    def read_history(self, class_name: str, id: str) -> History:
        try:
            return super().read_history(class_name, id)
        except UnknownInstance:
            address, components = Address(class_name, id), self._runner.core.components
            listing = components.listing if class_name in components.classes else None
            if listing and listing.has_actor(address):
                raise self.admin.absence(address) from None
            raise

    def forks_of(self, original: Instance) -> list[str]:
        return self._runner.core.store.forks(original)

    def clock(self, fields: Fields) -> Json:
        fields.finish()
        return {"clock": self._runner.clock, "now": self._runner.now()}

    def preview_fork(self, fields: Fields, class_name: str, id: str) -> Json:
        given = fields.text("at", None)
        self.before_reading(fields)
        original = self.read_history(class_name, id)
        forks.check_kind(self._runner.core.store, original)
        at = forks.usual_position(original) if given is None else _number("at", given)
        steps = forks.check_fork(original, at, True, None)
        return {"at": at, **_steps(list(steps)), "forks": self.forks_of(original.instance)}

    def fork(self, fields: Fields, class_name: str, id: str) -> Json:
        new_id: str = fields.text("new_id")
        at: int = fields.integer("at")
        rerun = fields.flag("rerun", False)
        fields.finish()
        return self._runner.fork(class_name, id, new_id, at=at, rerun=rerun).to_json()


def _address(fields: Fields, class_name: str, id: str) -> Address:
    fields.finish()
    check_names(class_name, id)
    return Address(class_name, id)


def _number(name: str, text: str) -> int:
    if not text.isdecimal():
        raise ValueError(f'"{name}" must be a whole number')
    return int(text)


def _steps(steps: Steps) -> Json:
    return {"steps": [{"position": position, "name": name} for position, name in steps]}
