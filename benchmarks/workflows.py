"""Our side's workflows."""

from __future__ import annotations

import time

from wkflow_runner import Retry, Run, current

_WEEK_MS = 7 * 86_400_000


def order(wf: Run, item: bytes) -> str:
    reserved = wf.step("reserve", lambda: f"reserved {item.decode()}")
    approver = wf.wait_for_event("approved", _WEEK_MS) or b""
    return wf.step("charge", lambda: f"{reserved} for {approver.decode()}")


def steps(wf: Run, count: bytes) -> str:
    last = ""
    for number in range(int(count)):
        last = wf.step(f"step-{number}", lambda: f"result {number}")  # noqa: B023
    return last


def replays(wf: Run, count: bytes) -> None:
    """Never ends, so that each event makes it replay its steps."""
    steps(wf, count)
    while True:
        wf.wait_for_event("again")


def echo(wf: Run, input: bytes) -> bytes:
    """Gives back as much of its input as a status can hold."""
    wf.wait_for_event("again")
    return input[:-64]


def child(wf: Run, number: bytes) -> str:
    return wf.step("work", lambda: f"result {int(number)}")


def parent(wf: Run, count: bytes) -> str:
    children = [wf.child("child", str(number)) for number in range(int(count))]
    return str(len({one.result() for one in wf.as_completed(children)}))


def items(wf: Run, count: bytes) -> str:
    return str(len(wf.map("item", str, range(int(count)))))


def naps(wf: Run, count: bytes) -> None:
    wf.map("nap", time.sleep, [0.1] * int(count), concurrency=10)


def retries(wf: Run, count: bytes) -> str:
    def attempt() -> str:
        if current.attempt() < int(count):
            raise ConnectionError("not yet")
        return count.decode()

    return wf.step("stubborn", attempt, retry=Retry(attempts=int(count)))


def minutes(wf: Run, input: bytes) -> str:
    """Sleeps for that many minutes, one at a time, and restarts after every hundred."""
    total, _, slept = input.decode().partition(" ")
    left = int(total) - int(slept or 0)
    for _ in range(min(left, 100)):
        wf.sleep("minute", 60_000)
    return total if left <= 100 else wf.restart(f"{total} {int(slept or 0) + 100}")


def overdue(wf: Run, input: bytes) -> str:
    wf.sleep("until the backlog", 1)
    return wf.step("trivial", lambda: "done")


def waits(wf: Run, seconds: bytes) -> str:
    for _ in range(4):
        wf.step("wait", lambda: time.sleep(float(seconds)))
    return "waited"


def large(wf: Run, input: bytes) -> None:
    count, size = map(int, input.split())
    for _ in range(count):
        wf.step("large", lambda: bytes(size))
    while True:
        wf.wait_for_event("again")


def sleeps(wf: Run, count: int) -> int:
    for _ in range(count):
        wf.sleep("a moment", 1)
    return count


def sleeper(wf: Run, ms: int) -> None:
    wf.sleep("its own time", ms)


def staggered(wf: Run, count: int) -> int:
    children = [wf.child("sleeper", 1 + number) for number in range(count)]
    return len(list(wf.as_completed(children)))


def chooses(wf: Run, count: int) -> int:
    return sum(wf.wait_any(["yes", "no"]) is not None for _ in range(count))


def drains(wf: Run, input: tuple[int, int]) -> int:
    """Lets its events queue up, and then takes one in each life."""
    count, taken = input
    if taken == 0:
        wf.sleep("until all are queued", 1)
    wf.wait_for_event("yes")
    return count if taken + 1 == count else wf.restart((count, taken + 1))


WORKFLOWS = {
    function.__name__: function
    for function in (
        order,
        steps,
        replays,
        echo,
        child,
        parent,
        items,
        naps,
        retries,
        minutes,
        overdue,
        large,
        sleeps,
        sleeper,
        staggered,
        chooses,
        drains,
    )
}


def built(wf: Run, input: bytes) -> str | None:
    """One component serves for both, because a build is slow."""
    if not input.isdigit():
        return order(wf, input)
    replays(wf, input)
    return None
