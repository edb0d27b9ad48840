"""H10: one client in many threads, tasks, processes and event loops."""

import asyncio
import socket
import subprocess
import sys
import textwrap

import pytest

from python.tests.frames import frame
from python.tests.scripted import RUNNING, relayed, stall
from wkflow import AsyncClient, Client
from wkflow.http import HTTPTransport


def echo_id(server, connection):
    seen = next(seen for seen in reversed(server.requests) if seen.connection is connection)
    connection.sendall(relayed(200, frame(positions=int(seen.target.split("/")[3]))))


def run_strictly(program, url):
    """Run a program in which a socket that is left open is an error."""
    command = [sys.executable, "-W", "error::ResourceWarning", "-c", textwrap.dedent(program), url]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_a_cancelled_task_leaves_the_client_usable(serve):
    async def main():
        loop, arrived = asyncio.get_running_loop(), asyncio.Event()

        def hold(server, connection):
            loop.call_soon_threadsafe(arrived.set)
            stall(server, connection)

        orders = AsyncClient("orders", url=serve(hold, echo_id).url)
        task = asyncio.create_task(orders.status("1"))
        await arrived.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return await orders.status("2")

    assert asyncio.run(main()).positions == 2


def test_before_and_after_fork(serve):
    server = serve(echo_id)
    program = """
        import os, sys, wkflow
        orders = wkflow.Client("orders", url=sys.argv[1])
        orders.status("1")
        if os.fork() == 0:
            print(orders.status("2").positions)
            sys.exit()
        os.wait()
        print(orders.status("3").positions)
    """
    assert run_strictly(program, server.url) == "2\n3\n"
    before, child, after = (seen.connection for seen in server.requests)
    assert child not in (before, after)


def test_a_program_that_is_started_inherits_no_socket(served):
    def sockets_of_a_child():
        listing = subprocess.check_output(["ls", "-l", "/proc/self/fd"], close_fds=False)
        return listing.count(b"socket:")

    before = sockets_of_a_child()
    orders, server = served(RUNNING)
    orders.status("a")
    assert (len(server.connections), sockets_of_a_child()) == (1, before)


def test_in_two_event_loops(serve):
    program = """
        import asyncio, gc, sys, wkflow
        orders = wkflow.AsyncClient("orders", url=sys.argv[1])
        for id in "12":
            print(asyncio.run(orders.status(id)).positions)
            gc.collect()
    """
    assert run_strictly(program, serve(echo_id).url) == "1\n2\n"


def test_closing_drops_only_the_connections_that_the_client_made(serve):
    server = serve(RUNNING)
    shared = HTTPTransport(server.url)
    for class_name in ("orders", "refunds"):
        with Client(class_name, transport=shared) as client:
            client.status("a")
    assert len(server.connections) == 1
    with Client("orders", url=server.url) as orders:
        orders.status("a")
    orders.status("a")
    assert len(server.connections) == 3


def test_a_client_that_is_dropped_in_a_cycle_leaves_other_sockets_alone(serve):
    program = """
        import asyncio, gc, socket, sys, wkflow

        async def main():
            cycle = [wkflow.AsyncClient("orders", url=sys.argv[1])]
            cycle.append(cycle)
            await cycle[0].status("1")
            del cycle
            gc.collect()
            ours, theirs = socket.socketpair()
            readable = asyncio.Event()
            with ours, theirs:
                asyncio.get_running_loop().add_reader(ours, readable.set)
                for _ in range(20):  # The loop closes the client's connection meanwhile.
                    await asyncio.sleep(0)
                theirs.send(b"x")
                await asyncio.wait_for(readable.wait(), 20)
                asyncio.get_running_loop().remove_reader(ours)
            print(sum(isinstance(o, socket.socket) and o.fileno() >= 0 for o in gc.get_objects()))

        asyncio.run(main())
    """
    assert run_strictly(program, serve(echo_id).url) == "2\n"  # The loop's own pair.


@pytest.mark.parametrize("secure", [False, True], ids=["http", "https"])
def test_an_idle_connection_with_something_to_read_is_not_used(make_client, serve, tls, secure):
    server = serve(RUNNING, tls=tls.context if secure else None)
    orders = make_client("orders", url=server.url, ca_file=tls.ca_file, retries=0)
    orders.status("a")
    server.connections[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server.connections[0].sendall(relayed(404))
    assert orders.status("a").state == "running"
