"""The fake runner."""

from __future__ import annotations

from typing import TYPE_CHECKING

from wkflow_runner._testing.runner import LocalRunner

if TYPE_CHECKING:
    import ssl

    from wkflow_runner._http import Server
    from wkflow_runner._wasm.component import Component


class Runner(LocalRunner):
    """Runs workflows as a WasmKeep cluster would, in this process.

    It is safe to use from many threads. It is also a `wkflow.Transport`.

    Args:
        workflows: The function of each class. Wrap one in `Workflow` to give it its own settings.
            A `Component` serves a WebAssembly actor in its place.
        config: The settings of every class.
        db: The SQLite file, which is created if need be. By default everything is in memory.
        clock: With ``"manual"``, time moves only by `advance`, and nothing runs in the background.
            With ``"auto"`` it also moves when a status call finds a sleep or a backoff.
        strict: Replay after every step, and fail a workflow that is not deterministic.
        now: Where a manual clock starts, unless the database is further on.
        env: For each class, the values that ``current.env`` gives before the process's own.
        allow_outbound: Where components may send HTTP requests, each as ``HOST`` or ``HOST:PORT``.

    Raises:
        DatabaseError: The file is not ours, is damaged or newer, or another runner is using it.
    """

    def serve(
        self,
        host: str = "127.0.0.1",
        port: int = 0,
        token: str | None = None,
        *,
        tls: ssl.SSLContext | None = None,
        front: Component | None = None,
    ) -> Server:
        """Serve HTTP in the background, by default on a free port, until either is closed.

        A ``front`` takes the place of the built-in gateway.
        """
        self._check_open()
        from wkflow_runner._http import serve  # It needs the `runner` extra, and says so.

        server = serve(self, host=host, port=port, token=token, tls=tls, front=front)
        self._closers.append(server.close)
        return server
