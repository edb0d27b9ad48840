"""Running many cases for a client at once, each with a driver and a stage to itself."""

from __future__ import annotations

import contextlib
import logging
import os
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

import attrs

from wkflow_conformance._cases.model import Case
from wkflow_conformance._clients import Client
from wkflow_conformance._driver import Crash, Driver
from wkflow_conformance._judge import Judge, unsupported
from wkflow_conformance._network import dead_port
from wkflow_conformance._results import Column, Result, Verdict
from wkflow_conformance._stage import Remote, Stage

_MOST_HANGS_IN_A_ROW = 16

# Steps fail and clients hang up because cases ask for it, so the runner's warnings are no news.
for _name in ("wkflow_runner", "uvicorn"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


@attrs.frozen
class Options:
    jobs: int = 8
    """How many cases run at once. Most of a slow case's time is spent waiting."""
    timeout_s: float = 45.0
    """How long a driver may take over a reply: more than a client's own deadline of 30 s."""
    fail_fast: bool = False
    remote: Remote | None = None


class Drivers(contextlib.ExitStack):
    """A client's running drivers, each lent to one case at a time and replaced if it crashes."""

    def __init__(self, client: Client, options: Options) -> None:
        super().__init__()
        self._client = client
        self._options = options
        self._lock = threading.Lock()
        self._idle: list[Driver] = []
        self._busy: set[Driver] = set()
        self._env = dict(os.environ)
        if options.remote is None:
            self._env = {k: v for k, v in self._env.items() if not k.lower().endswith("_proxy")}
        self._env.pop("WKFLOW_TOKEN", None)
        # A client that overlooks the URL it is given must not reach whatever is on port 8080.
        self._env["WKFLOW_URL"] = f"http://127.0.0.1:{self.enter_context(dead_port())}"
        self.callback(self._close_idle)

    @contextlib.contextmanager
    def borrow(self, env: Mapping[str, str] | None = None) -> Iterator[Driver]:
        """An idle driver; or, given variables to set, one that is started for this use alone."""
        with self._lock:
            driver = self._idle.pop() if self._idle and not env else None
        driver = driver or self._client.start({**self._env, **(env or {})}, self._options.timeout_s)
        with self._lock:
            self._busy.add(driver)
        try:
            yield driver
        finally:
            if env:
                driver.close()
            with self._lock:
                self._busy.remove(driver)
                if driver.is_open:
                    self._idle.append(driver)

    def kill_busy(self) -> None:
        with self._lock:
            for driver in self._busy:
                driver.kill()

    def _close_idle(self) -> None:
        with ThreadPoolExecutor(len(self._idle) or 1) as threads:
            threads.map(Driver.close, self._idle)


def empty_column(client: Client, cases: Sequence[Case], rerun: str = "") -> Column:
    return Column(client.name, rerun, {case.name: Result(Verdict.NOT_RUN) for case in cases})


def fill_column(
    column: Column,
    client: Client,
    cases: Sequence[Case],
    options: Options,
    on_result: Callable[[], None] = lambda: None,
) -> Column:
    """Build the driver and run the cases. After an interrupt, ``column`` has what was done."""
    with Drivers(client, options) as drivers:
        try:
            client.build()
            began = time.monotonic()
            with drivers.borrow() as driver:
                reasons = {case.name: unsupported(case, driver) for case in cases}
        except Crash as crash:
            column.broken = Result(Verdict.CRASHED, str(crash), stderr=crash.stderr)
            column.results = dict.fromkeys(column.results, column.broken)
            return column

        for name, reason in reasons.items():
            if reason:
                column.results[name] = Result(Verdict.UNSUPPORTED, reason)
                on_result()
        supported = [case for case in cases if not reasons[case.name]]
        for case, result in _run_all(supported, drivers, options):
            column.results[case.name] = result = _given_known_failures(result, client, case)
            column.seconds = time.monotonic() - began
            on_result()
            if options.fail_fast and result.verdict.is_failure:
                break
    return column


def _run_all(
    cases: list[Case], drivers: Drivers, options: Options
) -> Iterator[tuple[Case, Result]]:
    order = _in_running_order(cases, options.jobs)
    with ThreadPoolExecutor(options.jobs, "wkflow-case") as threads:
        running = {threads.submit(run_case, case, drivers, options): case for case in order}
        try:
            hangs = 0
            for done in as_completed(running):
                result, hung = done.result()
                yield running[done], result
                # At one timeout for each case, a driver that always hangs would take hours.
                hangs = hangs + 1 if hung else 0
                if hangs == _MOST_HANGS_IN_A_ROW:
                    return
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            drivers.kill_busy()


def _in_running_order(cases: list[Case], jobs: int) -> list[Case]:
    """Slow cases start early, but on drivers that are warm and well before the large bodies."""
    warm_up = [case.name for case in cases if case.is_quick][:jobs]
    return sorted(cases, key=lambda case: (case.name not in warm_up, case.is_large, -case.least_ms))


def run_case(case: Case, drivers: Drivers, options: Options) -> tuple[Result, bool]:
    """The result, and whether the driver hung."""
    began, hung = time.monotonic(), False
    try:
        with Stage.for_case(case, options.remote) as stage:
            env = {key: stage.fill(value) for key, value in case.env.items()}
            with drivers.borrow(env) as driver:
                judge = Judge(case, driver, stage)
                result, hung = judge.run(), judge.hung
    except Crash as crash:
        result, hung = Result(Verdict.CRASHED, str(crash), stderr=crash.stderr), crash.hung
    except Exception as error:  # One wrong case must not cost the report of the others.
        summary = f"the suite could not run this case: {error!r}"
        result = Result(Verdict.CRASHED, summary, stderr=traceback.format_exc(), is_suites=True)
    return attrs.evolve(result, seconds=time.monotonic() - began), hung


def _given_known_failures(result: Result, client: Client, case: Case) -> Result:
    reason = client.known_failing.get(case.name)
    if reason is None or result.is_suites:
        return result
    if result.verdict is Verdict.PASSED:
        summary = f"it passed, so take it off the list of known failures ({reason})"
        return attrs.evolve(result, verdict=Verdict.FAILED, summary=summary)
    return attrs.evolve(result, verdict=Verdict.KNOWN_TO_FAIL, summary=reason)
