"""One workflow that follows the program in its input, so that one component serves for all.

Every attempt of a step reports to the actor ``world/it``, with what the workflow has lately seen.
"""

import asyncio
import contextlib
import enum
import json
import os
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from functools import partial
from uuid import UUID

from wkflow_runner import ChildFailed, Fail, Retry, Step, StepFailed, current

CLASS = "family"


@dataclass
class Program:
    label: str
    instructions: list[dict]
    """Each has ``do``, which names a method of `Interpreter`, and that method's arguments."""


@dataclass
class Report:
    seen: list[str]


class Colour(enum.Enum):
    RED = "red"


@dataclass
class Parcel:
    weight: int
    price: Decimal = Decimal("1.10")
    colour: Colour = Colour.RED
    sent: datetime = datetime(2026, 2, 3, 4, 5, 6, 7, timezone(timedelta(hours=2)))
    tags: list[UUID] = field(default_factory=lambda: [UUID(int=7)])


class Declined(Exception):
    pass


RESULTS = {
    "none": None,
    "bytes": b"\x00\xff",
    "json": {"clé": (1, 2.5, None, "\x00\U0001f600"), "big": 2**70},
    "long": "é" * 5_000,
    "typed": Parcel(3),
}
_HANG = object()
ERRORS = {"raise": ConnectionError, "decline": Declined, "fail": Fail}


def family(wf, program: Program) -> Report:
    interpreter = Interpreter(wf, program.label)
    interpreter.follow(program.instructions)
    return Report(interpreter.seen)


class Interpreter:
    def __init__(self, wf, label):
        self.wf = wf
        self.label = label
        self.seen = []
        self.children = []

    def follow(self, instructions, place=""):
        for number, instruction in enumerate(instructions):
            arguments = dict(instruction)
            do = arguments.pop("do")
            outcome = getattr(self, do)(f"{do} {place}{number}", **arguments)
            self.seen.append(f"{do}: {_shown(outcome)}")

    def step(self, name, plan, tries=False, catches=False, **options):
        function, options = self._prepare(name, **options)
        take = self.wf.try_step if tries else self.wf.step
        try:
            return take(name, partial(function, (name, plan)), **options)
        except StepFailed as error:
            if not catches:
                raise
            return str(error), error.step, error.attempts, error.error_type

    def gather(self, name, plans, **options):
        function, options = self._prepare(name, **options)
        named = [(f"{name}/{number}", plan) for number, plan in enumerate(plans)]
        return self.wf.gather(*(Step(name, partial(function, one), **options) for one in named))

    def guarded(self, name, block, clean_up):
        try:
            self.follow(block, f"{name}.")
        finally:
            self.follow(clean_up, f"{name}:")

    def keep(self, name):
        self.wf.keep()

    def progress(self, name):
        self.wf.set_progress({"at": name})

    def map(self, name, plans, concurrency, tries=False, **options):
        function, options = self._prepare(name, **options)
        items = [(f"{name}[{number}]", plan) for number, plan in enumerate(plans)]
        take = self.wf.try_map if tries else self.wf.map
        return take(name, function, items, concurrency=concurrency, **options)

    def sleep(self, name, ms):
        self.wf.sleep(name, ms)

    def sleep_until(self, name, ms):
        self.wf.sleep_until(name, self.wf.now() + timedelta(milliseconds=ms))

    def wait(self, name, event, ms, typed):
        return self.wf.wait_for_event(event, ms, returns=Parcel if typed else None)

    def wait_any(self, name, events, children, ms):
        first = self.wf.wait_any([*events, *(self.children[i] for i in children)], ms)
        return first and (first.name, first.child, first.payload)

    def child(self, name, program, id, detach, class_name=CLASS):
        self.children.append(self.wf.child(class_name, Program(**program), id, detach))
        return self.children[-1].id

    def join(self, name, child, catches):
        try:
            return len(self.children[child].result(returns=Report).seen)
        except ChildFailed as error:
            if not catches:
                raise
            return error.state, error.error

    def as_completed(self, name, ms):
        order = []
        with contextlib.suppress(TimeoutError):
            for child in self.wf.as_completed(self.children, ms):
                order.append(self.children.index(child))
        return order

    def cancel(self, name, child):
        self.children[child].cancel()

    def now(self, name):
        return self.wf.now().isoformat()

    def random(self, name):
        return f"{self.wf.random().getrandbits(128):032x}"

    def uuid(self, name):
        # Backwards, or it would now and then be the very text that its position records.
        return self.wf.uuid().hex[::-1]

    def patched(self, name):
        return self.wf.patched(name)

    def restart(self, name, program):
        self.wf.restart(Program(**program))

    def fail(self, name):
        raise Fail(f"{self.label} gives up")

    # These stand for code that changes under an instance: the first pass is the old code.

    def patched_later(self, name):
        return self.wf.is_replaying and self.wf.patched(name)

    def renamed_later(self, name, ms):
        self.wf.sleep("new" if self.wf.is_replaying else "old", ms)

    def crash(self, name, heals):
        if not (heals and self.wf.is_replaying):
            raise LookupError(f"{self.label} has a bug")

    def _prepare(self, name, result, is_async, retry, undo, may_hang=False):
        """The function that makes an attempt, and the options of its step."""
        lately = self.seen[-3:]

        def attempt(which, seen=lately):
            name, plan = which
            what = dict(enumerate(plan, 1)).get(current.attempt(), "return")
            told = [self.label, name, current.attempt(), what, current.env("PLACE")]
            body = json.dumps([*told, self.wf.id, current.key(), seen])
            if current.call("world/it", "POST", "/", body).body == b"trap":
                os.abort()
            if what in ERRORS:
                raise ERRORS[what](f"{what} in {name}")
            return {"hang": _HANG, "garble": {1j}}.get(what, RESULTS[result])

        async def attempt_async(which, seen=lately):
            value = attempt(which, seen)
            if value is _HANG:
                await asyncio.sleep(60)
            elif not may_hang:  # Its short timeout could end it here, on a busy machine.
                await asyncio.sleep(0)
            return value

        function = attempt_async if is_async else attempt
        options = {"returns": Parcel if result == "typed" else None}
        if retry is not None:
            options["retry"] = Retry(never=[Declined], **retry)
        if may_hang:
            options["timeout"] = 1
        if undo is not None:
            options["undo"] = lambda value: function((f"undo:{name}", undo), [_shown(value)])
        return function, options


def _shown(value):
    return repr(value).replace(RESULTS["long"], "the long result")
