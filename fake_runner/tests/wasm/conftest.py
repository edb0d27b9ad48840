import logging

import pytest

from fake_runner.tests.wasm.guests import Probe, probe


@pytest.fixture
def make_probe(workflow_runner):
    def make(env=None, beside=None, **options):
        return Probe(workflow_runner({"probe": probe(**env or {}), **(beside or {})}, **options))

    return make


@pytest.fixture
def js(make_probe):
    return make_probe()


@pytest.fixture
def log(caplog):
    """The runner's log. A test of the command may have cut it off from the root."""
    logger = logging.getLogger("wkflow_runner")
    caplog.set_level(logging.INFO, logger.name)
    propagated, logger.propagate = logger.propagate, True
    yield caplog
    logger.propagate = propagated
