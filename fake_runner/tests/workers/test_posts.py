"""What a worker does with a keeper's post, and with its time."""

from types import SimpleNamespace

import httpx
import pytest

from wkflow_runner import Config
from wkflow_runner._host.run_limit import RunLimit
from wkflow_runner._http.metrics import RunMetrics
from wkflow_runner._http.settings import Settings
from wkflow_runner._http.worker import serve_worker
from wkflow_runner._worker.worker import Worker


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


@pytest.mark.parametrize(("keepers_time", "now"), [(9_300, 10_000), (15_000, 15_000), (0, 1_000)])
def test_a_claim_moves_the_clock_only_if_the_keepers_must_differ(monkeypatch, keepers_time, now):
    monkeypatch.setattr("time.time_ns", lambda: 10_000 * 10**6)
    worker = Worker({}, None, Config(), {})
    worker.set_clock(keepers_time, asked_at=9_000)
    assert worker.now() == now
