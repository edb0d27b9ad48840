"""What a worker does with a keeper's post."""

from types import SimpleNamespace

import httpx
import pytest

from wkflow_runner._host.run_limit import RunLimit
from wkflow_runner._http.metrics import RunMetrics
from wkflow_runner._http.settings import Settings
from wkflow_runner._http.worker import serve_worker


@pytest.mark.parametrize("has_a_queue", [False, True])
@pytest.mark.parametrize("headers", [{}, {"wkflow-queued": "1"}])
def test_only_a_worker_with_a_queue_leaves_a_run_that_another_has_queued(headers, has_a_queue):
    runs, woken = RunLimit(1), []
    for _ in range(1 + has_a_queue):
        runs.submit(str)
    worker = SimpleNamespace(classes=["w"], is_stopping=False, wake=lambda at, _: woken.append(at))
    server = serve_worker(worker, runs, Settings("127.0.0.1", 0, None, None), RunMetrics(runs))
    try:
        response = httpx.post(f"{server.url}/wkflow/v1/due/w/a", headers=headers, trust_env=False)
    finally:
        server.close()
    assert response.status_code == 202
    assert woken == ([] if headers and has_a_queue else [("w", "a")])
