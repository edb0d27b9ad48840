"""The clients at work: a thread and a conformance driver for each lane, sharing the orders."""

from __future__ import annotations

import contextlib
import itertools
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import attrs

from soak.orders import Action, Order
from soak.process import ROOT, environment
from soak.records import PATIENCE_S, Call, Stopped
from wkflow_conformance._clients import find_clients
from wkflow_conformance._driver import Crash, Driver
from wkflow_runner._host.clock import real_now

CLIENTS = ("python", "c", "zig", "go")

_RETRIES = (0, 100, 0, 100)
"""Of each client's lanes. With none, every lost reply shows. With many, the client's own retries
outlast a restart, so a client that resent an event would have it recorded twice."""
_EVENT_NAMES = {"note": b"note", "approve": b"approved"}
_RESEND_PAUSE_S = 0.02


@attrs.frozen
class Lane:
    client: str
    number: int
    retries: int
    driver: Driver


@contextlib.contextmanager
def open_lanes() -> Iterator[list[Lane]]:
    clients = find_clients(ROOT)
    with contextlib.ExitStack() as stack:
        lanes = []
        for name in CLIENTS:
            clients[name].build()
            for number, retries in enumerate(_RETRIES):
                driver = clients[name].start(environment(), 2 * PATIENCE_S)
                stack.callback(driver.close)
                lanes.append(Lane(name, number, retries, driver))
        yield lanes


class Traffic:
    """Takes orders through, as a careful user would: what fails is sent again.

    An event that is sent again is a new event, with a payload of its own. ``excused`` matches the
    errors that the trial's fault may cause; any other stops the traffic. It begins paused.
    """

    def __init__(
        self, lanes: Sequence[Lane], orders: Sequence[Order], url: str, excused: str | None
    ) -> None:
        self.calls: list[Call] = []
        self.actions = sum(len(order.actions) for order in orders)
        self.actions_begun = 0
        self.errors = 0
        self._orders = deque(orders)
        self._url = url
        self._excused = excused
        self._payloads = itertools.count()
        self._changed = threading.Condition()
        self._is_paused = True
        self._in_flight = 0
        self._lanes_left = len(lanes)
        self._problem: str | None = None
        self._lanes = lanes
        self._threads = [threading.Thread(target=self._drive, args=[lane]) for lane in lanes]
        for thread in self._threads:
            thread.start()

    def pause(self) -> None:
        """Let no further call begin."""
        with self._changed:
            self._is_paused = True

    def resume(self) -> None:
        with self._changed:
            self._is_paused = False
            self._changed.notify_all()

    def wait_until(self, condition: Callable[[], bool], at_most_s: float | None = None) -> None:
        """Or until all orders are through. Each call has a deadline, so this ends."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._problem or condition() or self._lanes_left == 0, at_most_s
            )
            if self._problem:
                raise Stopped(self._problem)

    def drain(self) -> None:
        """While paused, wait for the calls under way, which may be backing off."""
        self.wait_until(lambda: self._in_flight == 0)

    def finish(self) -> None:
        self.resume()
        self.wait_until(lambda: False)

    def close(self) -> None:
        """If orders are still under way, this ends the drivers too."""
        if self._lanes_left:
            self._stop("the trial has ended")
            for lane in self._lanes:
                lane.driver.kill()
        for thread in self._threads:
            thread.join()

    def _stop(self, problem: str) -> None:
        with self._changed:
            self._problem = self._problem or problem
            self._changed.notify_all()

    def _drive(self, lane: Lane) -> None:
        request = {"op": "open", "class": b"orders".hex(), "url": self._url.encode().hex()}
        settings = {"retries": str(lane.retries), "timeout_ms": str(PATIENCE_S * 1_000)}
        try:
            lane.driver.ask(request | settings)
            while order := self._take_order():
                for action in order.actions:
                    self._perform(lane, order, action)
        except (Crash, Stopped) as problem:
            self._stop(f"{lane.client}: {problem}")
        finally:
            with self._changed:
                self._lanes_left -= 1
                self._changed.notify_all()

    def _take_order(self) -> Order | None:
        with self._changed:
            return self._orders.popleft() if self._orders else None

    def _perform(self, lane: Lane, order: Order, action: Action) -> None:
        deadline = time.monotonic() + PATIENCE_S
        call = self._call(lane, order, action, is_resend=False)
        while call.error not in (None, "finished"):
            is_excused = self._excused and re.search(self._excused, call.message)
            if not is_excused or time.monotonic() > deadline:
                raise Stopped(f"{action} of {order.id}: {call.message}")
            time.sleep(_RESEND_PAUSE_S)
            call = self._call(lane, order, action, is_resend=True)
        if call.outcome.get("reached") is False:
            raise Stopped(f"{action} of {order.id}: it is still {call.outcome['state']}")

    def _call(self, lane: Lane, order: Order, action: Action, *, is_resend: bool) -> Call:
        with self._changed:
            self._changed.wait_for(lambda: self._problem or not self._is_paused)
            if self._problem:
                raise Stopped(self._problem)
            self._in_flight += 1
            self.actions_begun += not is_resend
            payload = b"%d" % next(self._payloads) if action in _EVENT_NAMES else None
            self._changed.notify_all()
        began_at = real_now()
        [outcome] = lane.driver.ask(_request(order, action, payload))
        call = Call(
            lane.client, order.id, action, payload, is_resend, began_at, real_now(), outcome
        )
        with self._changed:
            self.calls.append(call)
            self.errors += call.error not in (None, "finished")
            self._in_flight -= 1
            self._changed.notify_all()
        return call


def _request(order: Order, action: Action, payload: bytes | None) -> dict[str, str]:
    id = order.id.encode().hex()
    if payload is not None:
        name = _EVENT_NAMES[action].hex()
        return {"op": "send_event", "id": id, "name": name, "payload": payload.hex()}
    if action == "start":
        return {"op": "start", "id": id, "input": order.input.hex()}
    if action == "cancel":
        return {"op": "cancel", "id": id}
    wait = {"op": "wait", "id": id, "timeout_ms": str(PATIENCE_S * 1_000)}
    return wait | {"event": _EVENT_NAMES["approve"].hex()} if action == "await-approval" else wait
