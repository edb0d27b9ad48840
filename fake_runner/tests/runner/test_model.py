"""Any sequence of calls, clock moves and restarts gives what a simple model gives.

The model has no replay and no records. An instance is a place in its program, which moves on.
"""

import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from fake_runner.tests.flows import T0
from wkflow import Status, WorkflowError
from wkflow_runner import Config, Runner

ATTEMPTS, BASE, CAP, RETENTION = 3, 4, 6, 40

names = st.sampled_from("xy")
programs = st.lists(
    st.one_of(
        st.tuples(st.sampled_from(["step", "try"]), names, st.integers(0, ATTEMPTS)),
        st.tuples(st.sampled_from(["sleep", "event"]), names, st.integers(0, 12)),
    ),
    min_size=1,
    max_size=6,
)
ids = st.sampled_from("ab")
actions = st.lists(
    st.one_of(
        st.tuples(st.just("start"), ids),
        st.tuples(st.just("send_event"), ids, names, st.sampled_from([b"", b"1", b"2"])),
        st.tuples(st.just("advance"), st.integers(0, 15)),
        st.tuples(st.just("advance"), st.integers(0, 50)),
        st.sampled_from([("cancel", "a"), ("restart",), ("status", "a"), ("status", "b")]),
    ),
    min_size=8,
    max_size=30,
)


@dataclass
class Instance:
    due: int
    status: Status = field(default_factory=lambda: Status("running"))
    place: int = 0
    until: int | None = None
    attempts: int = 0
    inbox: list = field(default_factory=list)
    results: list = field(default_factory=list)


class Model:
    def __init__(self, program):
        self.program, self.now, self.instances, self.effects = program, T0, {}, Counter()

    def advance(self, ms):
        end = self.now + ms
        while due := [(i.due, id) for id, i in self.instances.items() if i.due <= end]:
            self.now, id = min(due)
            if self.instances[id].status.is_finished:
                del self.instances[id]
            else:
                self.move(id, self.instances[id])
        self.now = end

    def move(self, id, i):
        while i.place < len(self.program):
            kind, name, number = self.program[i.place]
            if kind in ("sleep", "event") and i.until is None:
                i.until = self.now + number
            mail = [event for event in i.inbox if kind == "event" and event[0] == name]
            if mail:
                i.inbox.remove(mail[0])
                result = mail[0][1]
            elif i.until is not None and i.until > self.now:
                listed = [name] if kind == "event" else []
                i.due, i.status = i.until, Status("waiting", i.until, listed, positions=i.place + 1)
                return None
            elif kind in ("sleep", "event"):
                result = None
            else:
                i.attempts += 1
                self.effects[id] += 1
                result = i.attempts > number
                if not result and i.attempts < ATTEMPTS:
                    i.until = self.now + min(BASE * 2 ** (i.attempts - 1), CAP)
                    continue
                if not result and kind == "step":
                    error = f'step "{name}" failed after {ATTEMPTS} attempts: no'
                    return self.finish(i, Status("failed", error=error, positions=i.place + 1))
            i.results.append(result)
            i.place, i.until, i.attempts = i.place + 1, None, 0
        output = repr(i.results).encode()
        return self.finish(i, Status("completed", output=output, positions=i.place))

    def finish(self, i, status):
        i.status, i.due = status, self.now + RETENTION

    def call(self, operation, id, *event):
        self.advance(0)
        if operation == "start":
            self.instances.setdefault(id, Instance(self.now))
        i = self.instances.get(id)
        if i is None:
            return "unknown"
        if operation == "send_event":
            if i.status.is_finished:
                return "finished"
            i.inbox.append(event)
            i.due = self.now
            return None
        if operation == "cancel" and not i.status.is_finished:
            self.finish(i, Status("cancelled", positions=i.status.positions))
        return i.status


def interpreter(program, effects):
    calls = Counter()

    def workflow(wf, input):
        def attempt(key, failures):
            calls[key] += 1
            effects[wf.id] += 1
            if calls[key] <= failures:
                raise OSError("no")
            return True

        def perform(kind, name, number):
            key = wf.step_key()
            if kind == "step":
                return wf.step(name, lambda: attempt(key, number))
            if kind == "try":
                return wf.try_step(name, lambda: attempt(key, number)).ok
            return (wf.sleep if kind == "sleep" else wf.wait_for_event)(name, number)

        return repr([perform(*instruction) for instruction in program])

    return workflow


def check(program, actions, db, **options):
    model, effects = Model(program), Counter()
    workflows = {"w": interpreter(program, effects)}
    config = Config(
        max_attempts=ATTEMPTS, backoff_base_ms=BASE, backoff_max_ms=CAP, retention_ms=RETENTION
    )
    runner = Runner(workflows, config=config, db=db, clock="manual", **options)
    try:
        for action, *arguments in [("start", "a"), *actions, ("status", "a"), ("status", "b")]:
            if action == "advance":
                model.advance(*arguments)
                assert runner.advance(*arguments) == model.now
            elif action != "restart":
                try:
                    actual = getattr(runner.client("w"), action)(*arguments)
                except WorkflowError as error:
                    actual = error.kind
                assert actual == model.call(action, *arguments)
            elif db is not None:
                runner.close()
                runner = Runner(workflows, config=config, db=db, clock="manual")
        assert effects == model.effects
    finally:
        runner.close()


@settings(max_examples=250)
@given(programs, actions, st.booleans())
def test_in_memory(program, actions, strict):
    check(program, actions, None, strict=strict)


@settings(max_examples=40)
@given(programs, actions)
def test_on_a_file_with_a_restart_after_every_other_action(program, actions):
    for index in range(len(actions), 0, -2):
        actions.insert(index, ("restart",))
    with tempfile.TemporaryDirectory() as folder:
        check(program, actions, Path(folder) / "db")
