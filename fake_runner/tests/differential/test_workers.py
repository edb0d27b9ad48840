"""A sample of the comparison of a workflow on a runner with the same one on a worker."""

import pytest

from fake_runner.tests.differential.comparing import compare_with_workers
from wkflow_runner._build import build_keeper


@pytest.mark.release
@pytest.mark.parametrize("seed", range(6))
def test_they_agree(seed, tmp_path):
    assert compare_with_workers(seed, 250, tmp_path, build_keeper())["executions"] > 20
