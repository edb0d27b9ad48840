"""One side of a comparison: a runner on the manual clock, and all that can be seen of it."""

import json
import math
import re
from unittest import mock

from fake_runner.tests.differential.family import CLASS
from wkflow import CallError, Request
from wkflow._core import wire
from wkflow._core.call import Response
from wkflow_runner import ForkRefused, Runner, UnknownInstance
from wkflow_runner._actors import python

_RANDOM_NAME = re.compile(r"[0-9a-f]{32}")
_GUESS = r"; it probably met the limit on CPU time \(50 ms by default\)"
"""What only a component adds to the error of an interrupted attempt."""


def _patience():
    """On a busy machine, a class would else put off work that takes it two seconds."""
    return mock.patch.object(python, "_LEAST_PATIENCE_S", math.inf)


class Side:
    """Its methods `call`, `advance`, `reopen`, `fork` and `records` are the operations."""

    def __init__(self, served, *, db=None, retries_held=False, lease_ms=0, **options):
        self.lease_ms, self._was_cut = lease_ms, False
        self._retries_held = retries_held
        self._open = lambda: Runner({CLASS: served}, db=db, clock="manual", **options)
        self._has_file = db is not None
        self._traps = not callable(served)
        self.worker = None
        self._executions = []
        self._names = {}
        self._start()

    def perform(self, operation):
        """Give the reply, and the executions of steps that followed."""
        name, *arguments = operation
        with _patience():
            reply = getattr(self, name)(*arguments)
            self.runner.advance(0)
        while (
            self.lease_ms and self._was_cut
        ):  # Until then, a status shows the wait before the run.
            self._was_cut = False
            self.runner.advance(self.lease_ms)
        # Sorted by program, step and attempt. The sort keeps the order of one step's undos.
        executions = sorted(self._executions, key=lambda execution: execution[:3])
        self._executions.clear()
        return reply, executions

    def renamed(self, seen):
        """As text, with each run id, UUID and random number named by its first appearance."""
        names, text = self._names, re.sub(_GUESS, "", repr(seen))
        return _RANDOM_NAME.sub(lambda m: names.setdefault(m[0], f"<{len(names)}>"), text)

    def call(self, id, method, path, body):
        try:
            answer = self.runner.call(Request(f"{CLASS}/{id}", method, path, body, float("inf")))
        except CallError as error:
            return str(error), b""
        if re.search(_GUESS.encode(), answer.body):  # A frame has the lengths of its fields.
            s = wire.decode_status(answer.body)
            output = s.output and re.sub(_GUESS.encode(), b"", s.output)
            names, error = "\n".join(s.waiting_for), re.sub(_GUESS, "", s.error or "")
            return 200, wire.encode_status(s.state, s.wake_at, names, output, error, s.positions)
        return answer.status, answer.body

    def advance(self, ms):
        return self.runner.advance(ms)

    def reopen(self):
        if self._has_file:
            self.runner.close()
            self._start()
        elif self._retries_held:  # As a new runner does.
            self.runner.core.retry_held()
        return self.runner.now()

    def fork(self, id, new_id, at):
        try:
            return self.runner.fork(CLASS, id, new_id, at=at, rerun=True)
        except (ForkRefused, UnknownInstance) as error:
            return str(error)

    def records(self):
        """Sorted by their programs, because a child's id may be random."""
        instances = self.runner.instances(limit=1_000).instances
        histories = [self.runner.history(CLASS, instance.id) for instance in instances]
        histories.sort(key=lambda h: (h.input, h.instance.created_at, h.instance.forked_from or ""))
        listed = {instance.id: instance for instance in instances}
        counts = sorted(self.runner.counts().get(CLASS, {}).items())
        return counts, [(listed[h.id], h.to_json()) for h in histories]

    def close(self):
        self.runner.close()

    def _start(self):
        with _patience():
            self.runner = self._open()
        self.runner.core.host.add_class("world", _World(self._note))

    def _note(self, execution):
        """An attempt is cut by the death of its worker, by a trap, or by a mock."""
        _, name, _, what, _, id, *_ = execution
        self._executions.append([*execution, self.runner.now()])
        self._was_cut |= what == "cut"
        if what == "cut" and self.worker:
            self.worker.cut()
        elif what == "cut" and self._traps:
            return b"trap"
        elif what == "cut":
            self.runner.mocks.cut_step(CLASS, name, id=id)
        return b""


class _World:
    """A class of actors that have no alarms."""

    def __init__(self, note):
        self._note = note

    def answer(self, id, message):
        return Response(200, self._note(json.loads(message.body)))

    def is_quick(self, message):
        return True

    def due(self, until, limit):
        return []

    def next_due_at(self, after, *, deletions):
        return None

    def run_alarm(self, id):
        return None
