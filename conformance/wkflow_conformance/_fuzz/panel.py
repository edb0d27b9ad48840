"""Putting generated cases to all the clients, and writing up the smallest one that splits them."""

from __future__ import annotations

import contextlib
import random
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import attrs
import hypothesis
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import Flaky, NoSuchExample

from wkflow._core.text import printable
from wkflow_conformance._cases.loading import read_cases
from wkflow_conformance._cases.model import Action, Case
from wkflow_conformance._cases.notation import show
from wkflow_conformance._cases.outcomes import Outcome, as_written, with_short_message
from wkflow_conformance._clients import Client
from wkflow_conformance._driver import Crash
from wkflow_conformance._files import Table
from wkflow_conformance._fuzz.generators import KINDS, Draft
from wkflow_conformance._judge import unsupported
from wkflow_conformance._running import Drivers, Options
from wkflow_conformance._session import Session
from wkflow_conformance._stage import FakeStage


@attrs.frozen
class Testimony:
    """What one client made of a case."""

    client: str
    outcomes: tuple[Outcome, ...] = ()
    requests: tuple[tuple[tuple[str, str, bytes], ...], ...] = ()
    """For each operation, the method, target and body of each request."""
    features: frozenset[str] = frozenset()
    crash: str = ""

    def agrees_with(self, other: Testimony) -> bool:
        shared, is_short = self.features & other.features, "short-messages" in self.features
        theirs = [with_short_message(one) if is_short else one for one in other.outcomes]
        return (
            not self.crash
            and self.requests == other.requests
            and _promised(self.outcomes, shared) == _promised(theirs, shared)
        )


def _promised(outcomes: Sequence[Outcome], features: frozenset[str]) -> list[Outcome]:
    """Without what a client that has only these features may give otherwise."""

    def is_promised(key: str, value: object) -> bool:
        if isinstance(value, int) and value >= 2**53:
            return "exact-numbers" in features
        return key != "message" or "exact-messages" in features

    return [{k: v for k, v in outcome.items() if is_promised(k, v)} for outcome in outcomes]


@attrs.frozen
class Report:
    text: str
    """TOML: comments, and a case if the clients disagreed."""
    compared: frozenset[str]
    """The clients that ran some example beside another client."""
    split: bool = False


class Panel(contextlib.ExitStack):
    """Raises `Crash` if a client's driver cannot be built or started."""

    def __init__(self, clients: Sequence[Client], options: Options) -> None:
        super().__init__()
        self._clients = clients
        self._options = options
        self._drivers: dict[str, Drivers] = {}

    def __enter__(self) -> Panel:
        with contextlib.ExitStack() as stack:
            for client in self._clients:
                drivers = stack.enter_context(Drivers(client, self._options))
                try:
                    client.build()
                    with drivers.borrow():
                        self._drivers[client.name] = drivers
                except Crash as crash:
                    raise Crash(f"{client.name}: {crash}", crash.stderr) from crash
            self._threads = stack.enter_context(ThreadPoolExecutor(len(self._clients)))
            # Left alone, hypothesis writes its caches into the user's working folder.
            set_hypothesis_home_dir(stack.enter_context(tempfile.TemporaryDirectory()))
            stack.callback(set_hypothesis_home_dir, None)
            self.push(stack.pop_all())
        return self

    def fuzz(self, kind: str, seed: int, examples: int, advance: Callable[[], None]) -> Report:
        splits: list[tuple[Draft, list[Testimony]]] = []
        compared = Counter[str]()

        def splits_them(draft: Draft) -> bool:
            heard = self._hear(draft)
            if not splits:
                advance()
            if len(heard) > 1:
                compared.update(testimony.client for testimony in heard)
            if not heard:
                return False
            majority = _majority(heard)
            if is_split := not all(one.agrees_with(majority) for one in heard):
                splits.append((draft, heard))
            return is_split

        settings = hypothesis.settings(
            max_examples=examples,
            deadline=None,
            database=None,
            derandomize=False,
            phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        )
        # Hypothesis tries the smallest example last. One that does not repeat is still a finding.
        with contextlib.suppress(NoSuchExample, Flaky):
            hypothesis.find(KINDS[kind], splits_them, settings=settings, random=random.Random(seed))
        if splits:
            finding = "\n".join(_write_up(f"fuzzed-{kind}-{seed}", *splits[-1]))
            return Report(finding, frozenset(compared), split=True)
        if not compared:
            return Report(f"# {kind}: no two of these clients can run them", frozenset())
        counts = ", ".join(f"{name} {compared[name]}" for name in self._drivers)
        return Report(f"# {kind}: no disagreement ({counts})", frozenset(compared))

    def _hear(self, draft: Draft) -> list[Testimony]:
        expecting = _with_each_operation(draft, lambda: {"expect": "ok"})
        (case,) = read_cases(Table({"fuzzed": expecting}, "a generated case"))
        heard = self._threads.map(lambda name: self._testimony(name, case), self._drivers)
        return [testimony for testimony in heard if testimony]

    def _testimony(self, name: str, case: Case) -> Testimony | None:
        outcomes, requests = [], []
        try:
            with self._drivers[name].borrow() as driver, FakeStage(case) as stage:
                if unsupported(case, driver):
                    return None
                session = Session(driver, stage, case.client)
                for step in case.steps:
                    if isinstance(step, Action):
                        stage.act(step)
                        continue
                    stage.prepare(step)
                    outcomes += session.perform(step)
                    seen = stage.new_requests()
                    requests.append(tuple((one.method, one.target, one.body) for one in seen))
        except Crash as crash:
            return Testimony(name, crash=f"{crash}: {crash.stderr[-300:]}")
        return Testimony(name, tuple(outcomes), tuple(requests), driver.features)


def _majority(heard: list[Testimony]) -> Testimony:
    """The one that most others agree with; an exact one with whole messages, if there is any."""

    def support(one: Testimony) -> tuple[bool, bool, bool, int]:
        agreeing = sum(other.agrees_with(one) for other in heard)
        is_exact = {"exact-messages", "exact-numbers"} <= one.features
        return not one.crash, is_exact, "short-messages" not in one.features, agreeing

    return max(heard, key=support)


def _with_each_operation(draft: Draft, more: Callable[[], Draft]) -> Draft:
    if "steps" not in draft:
        return {**draft, **more()}
    steps = [step if step["do"] == "advance" else {**step, **more()} for step in draft["steps"]]
    return {**draft, "steps": steps}


def _write_up(name: str, draft: Draft, heard: list[Testimony]) -> Iterator[str]:
    majority = _majority(heard)
    same_requests = all(one.requests == majority.requests for one in heard if not one.crash)
    yield "\n# The clients disagree:"
    for one in heard:
        said = printable(one.crash) or show([as_written(outcome) for outcome in one.outcomes])
        yield f"#   {one.client}: {said}{'' if same_requests else f' after {show(one.requests)}'}"
    yield f"# This case expects what {majority.client} did. Check it, and set its rules."

    done = zip(majority.outcomes, majority.requests, strict=True)

    def expectations() -> Draft:
        outcome, requests = next(done, ({"result": "ok"}, ()))
        written: Draft = {"expect": as_written(outcome)}
        if len(requests) != 1:
            written["requests"] = len(requests)
        if requests and not same_requests:
            method, target, body = requests[0]
            written["request"] = {"line": f"{method} {target}", "body": body}
        return written

    yield f"[{name}]"
    for key, value in _with_each_operation(draft, expectations).items():
        if key == "steps":
            yield from ["steps = [", *(f"  {show(step)}," for step in value), "]"]
        else:
            yield f"{key} = {show(value)}"
    yield ""
