"""Small workflows and steps that many tests use."""

import sys
import traceback

from attrs import evolve

T0 = 1_767_225_600_000
"""Where the manual clock starts."""
END_OF_TIME = 2**63 - 1


class Flaky:
    """A step function that fails its first calls, and counts them all."""

    def __init__(self, failures=0, result="ok"):
        self.failures = failures
        self.result = result
        self.calls = 0

    def __call__(self):
        self.calls += 1
        if self.calls <= self.failures:
            raise OSError(f"boom {self.calls}")
        return self.result


def echo(wf, input):
    return input


def waits(wf, input):
    return wf.wait_for_event("go", 10_000)


def one_step(function):
    return lambda wf, input: wf.step("only", function)


def script(*calls, output="done"):
    """A workflow from words such as "step:a", "sleep:b" and "event:c"."""

    def workflow(wf, input):
        for kind, name in (call.split(":", 1) for call in calls):
            if kind == "step":
                wf.step(name, lambda name=name: name)
            elif kind == "sleep":
                wf.sleep(name, 1_000)
            else:
                wf.wait_for_event(name, 10_000)
        return output

    return workflow


def is_inside(thread, function_name):
    """Whether that thread is in a call of a function of that name."""
    frame = sys._current_frames().get(thread.ident)
    return (
        any(f.f_code.co_name == function_name for f, _ in traceback.walk_stack(frame))
        if frame
        else False
    )


def as_exported_before(histories):
    """Exports before version 3 did not say when an instance's retention ends."""
    return [evolve(h, instance=evolve(h.instance, expires_at=None)) for h in histories]
