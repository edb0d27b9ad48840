"""One trial: a new database, a runner, the orders, a fault, and what was left afterwards."""

from __future__ import annotations

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import attrs

from soak import served
from soak.orders import plan
from soak.process import RunnerProcess
from soak.records import PATIENCE_S, Claim, Commit, Records, is_over
from soak.traffic import Lane, Traffic
from wkflow_runner import Archive, History, UnknownInstance
from wkflow_runner._host.clock import real_now
from wkflow_runner.orders import Ledger

_LONGEST_DELAY_S = 0.008
_POLL_S = 0.2


@attrs.define
class Trial:
    """What a fault has to work with."""

    runner: RunnerProcess
    traffic: Traffic
    chance: random.Random
    held: ExitStack
    """What is put here is held until the runner has shut down."""
    killed_at: list[int] = attrs.field(factory=list)
    left_by_kills: list[History] = attrs.field(factory=list)
    claims: Sequence[Claim] = ()
    commits: Sequence[Commit] = ()
    counts: Counter[str] = attrs.field(factory=Counter)
    _ended: set[str] = attrs.field(factory=set)

    def moments(self, count: int) -> Iterator[None]:
        """Let the traffic run, and yield at ``count`` moments that are spread over it."""
        traffic = self.traffic
        share = traffic.actions / (1.1 * count + 1)  # Towards the end, lanes run out of orders.
        for number in range(count):
            mark = max((number + self.chance.random()) * share, traffic.actions_begun + 1)
            traffic.resume()
            traffic.wait_until(lambda: traffic.actions_begun >= mark)  # noqa: B023
            time.sleep(self.chance.uniform(0, _LONGEST_DELAY_S))
            yield

    def kill(self, *, in_order: bool = False) -> list[History]:
        """End the runner, pause the traffic, and note and give what was under way."""
        noted = len(self.left_by_kills)
        self.killed_at.append(real_now())
        (self.runner.stop if in_order else self.runner.kill)()
        self.traffic.pause()
        with self.runner.remains() as remains:
            for id in {instance.id for instance in remains._each("orders")} - self._ended:
                with suppress(UnknownInstance):
                    history = remains.history("orders", id)
                    self.left_by_kills.append(history)
                    if is_over(history.instance):
                        self._ended.add(id)
        return self.left_by_kills[noted:]

    def let_orders_end(self) -> None:
        """This watches the file, because a call might wake an instance that would else be stuck."""
        self.traffic.finish()
        deadline = time.monotonic() + PATIENCE_S
        with Archive(self.runner.db) as archive:
            while not all(map(is_over, archive._each("orders"))) and time.monotonic() < deadline:
                time.sleep(_POLL_S)


@attrs.frozen
class Fault:
    name: str
    inflict: Callable[[Trial, int], None]
    """Does it that many times."""
    excuses: str | None = None
    """A pattern for the errors that clients may get."""
    serves: served.Served = served.example
    lanes_each: int | None = None
    """How many of each client's lanes take part, if not all."""


def run(
    fault: Fault, times: int, order_count: int, seed: int, lanes: Sequence[Lane], folder: Path
) -> Records:
    """Raises `Stopped` if the trial does not reach its end, which is the runner's shutdown."""
    chance = random.Random(f"{seed} {fault.name}")
    orders = plan(chance, order_count)
    lanes = [lane for lane in lanes if fault.lanes_each is None or lane.number < fault.lanes_each]
    with ExitStack() as held:
        arguments = held.enter_context(fault.serves(folder))
        runner = held.enter_context(closing(RunnerProcess(folder, arguments)))
        runner.start()
        traffic = held.enter_context(closing(Traffic(lanes, orders, runner.url, fault.excuses)))
        trial = Trial(runner, traffic, chance, held)
        fault.inflict(trial, times)
        trial.let_orders_end()
        runner.stop()
    with Archive(runner.db) as archive:
        histories = {history.id: history for history in archive.histories("orders")}
    ledger = Ledger(runner.ledger).entries()
    noted = (trial.killed_at, trial.left_by_kills, trial.claims, trial.commits, trial.counts)
    return Records(orders, traffic.calls, histories, ledger, *noted)
