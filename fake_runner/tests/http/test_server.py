"""Starting and stopping a server from Python."""

import logging
import os
import threading

import pytest

from fake_runner.tests.http.wire import eventually
from wkflow import Client, WorkflowError
from wkflow_runner._testing.server import serve


def test_servers_leave_no_thread_or_descriptor_behind(runner):
    serve(runner).close()
    threads, descriptors = set(threading.enumerate()), len(os.listdir("/dev/fd"))  # noqa: PTH208

    servers = [serve(runner) for _ in range(20)]
    assert len({server.port for server in servers}) == 20
    for server in servers:
        server.refuse_connections()
        server.accept_connections()
        server.close()
        server.close()

    assert set(threading.enumerate()) <= threads
    assert len(os.listdir("/dev/fd")) <= descriptors  # noqa: PTH208
    with pytest.raises(RuntimeError, match="the server is closed"):
        servers[0].close_idle_connections()


def test_closing_ends_stalled_connections_quietly(server, connect, caplog):
    server.add_faults([{"kind": "stall"}])
    wires = [
        connect(),
        connect().send("GET", "/stalled"),
        connect().send("POST", "/half", b"x", {"content-length": 2}),
    ]
    eventually(lambda: len(server.requests()) == 2)

    server.close()

    assert [wire.rest() for wire in wires] == [b"", b"", b""]
    assert [record for record in caplog.records if record.levelno >= logging.WARNING] == []


def test_tls(runner, tls):
    with serve(runner, tls=tls.context) as server:
        assert server.url == f"https://127.0.0.1:{server.port}"
        with Client("orders", url=server.url, ca_file=tls.ca_file) as trusting:
            assert trusting.start("a").state == "running"
            server.add_faults([{"kind": "lose-reply", "then": "reset"}])
            assert trusting.status("a").state == "waiting"
            assert server.close_idle_connections() == 1
        with (
            Client("orders", url=server.url, retries=0) as wary,
            pytest.raises(WorkflowError, match="could not connect"),
        ):
            wary.start("a")
