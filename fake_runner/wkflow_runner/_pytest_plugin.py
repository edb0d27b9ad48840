"""The pytest plugin. Every run of pytest loads it, so it imports the runner only when asked."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from wkflow_runner._testing.factory import RunnerFactory

_factories: dict[str, RunnerFactory] = {}


@pytest.fixture
def workflow_runner(
    request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch
) -> Iterator[RunnerFactory]:
    """Make runners that last as long as the test: ``workflow_runner({"orders": order})``.

    It takes ``Runner``'s arguments, with the manual clock as the default. With ``serve=True`` the
    runner also serves HTTP, and ``WKFLOW_URL`` points at it. The test fails if a mock never
    matched or strict mode found something, and a failing test shows the instances' histories.
    """
    from wkflow_runner._testing.factory import RunnerFactory

    factory = _factories[request.node.nodeid] = RunnerFactory(monkeypatch)
    yield factory
    del _factories[request.node.nodeid]
    factory._close()


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """As the last to be called, this is reached only if the test itself has passed."""
    factory = _factories.get(item.nodeid)
    if factory is not None and (problems := factory._problems()):
        pytest.fail("\n".join(problems), pytrace=False)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    factory = _factories.get(item.nodeid)
    if factory is not None and report.failed and (text := factory._describe()):
        report.sections.append(("workflow histories", text))
