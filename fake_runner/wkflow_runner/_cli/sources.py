"""Where the commands find records: in a database file, at a runner, or behind a gateway."""

from __future__ import annotations

import argparse
import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Protocol
from urllib.parse import quote

from wkflow._core import wire
from wkflow._core.address import Address
from wkflow._core.ca_file import tls_context
from wkflow._core.endpoint import find_endpoint
from wkflow_runner import Archive, ForkRefused, History, Runner, UnknownInstance
from wkflow_runner._cli.exits import CommandError
from wkflow_runner._errors import NoAnswer, RepairRefused
from wkflow_runner._history.names import check_class, check_names
from wkflow_runner._history.records import Page
from wkflow_runner._runner.cluster import Cluster

if TYPE_CHECKING:
    import httpx

Json = dict[str, Any]

_TIMEOUT_S = 60


class Source(Protocol):
    def page(
        self, class_name: str | None, state: str | None, after: str | None, limit: int
    ) -> Json:
        """``instances`` and ``next``, as the control API gives them."""

    def history(self, class_name: str, id: str) -> History: ...

    def fork(self, class_name: str, id: str, new_id: str, at: int, rerun: bool) -> Json: ...

    def resume(self, class_name: str, id: str) -> None: ...

    def delete(self, class_name: str, id: str, state: str | None) -> None:
        """With a ``state``, only if the instance is still in it."""


@contextlib.contextmanager
def open_source(args: argparse.Namespace) -> Iterator[Source]:
    try:
        with contextlib.ExitStack() as opened:
            if args.db is not None:
                yield _Database(args.db, opened)
            else:
                yield _connect(args, opened)
    except ForkRefused:
        raise
    except ValueError as problem:
        raise CommandError(problem) from None


@contextlib.contextmanager
def open_gateway(args: argparse.Namespace) -> Iterator[Cluster]:
    with open_source(argparse.Namespace(**vars(args), db=None)) as source:
        if not isinstance(source, _Gateway):
            raise CommandError("that is a runner, which has its own inspector: open its URL")
        yield source.cluster


def _connect(args: argparse.Namespace, opened: contextlib.ExitStack) -> Source:
    admin_token = os.environ.get("WKFLOW_ADMIN_TOKEN", "").strip() or None
    server = _Server(args, admin_token if args.token is None else args.token, opened)
    if server.greeting.status_code == 401 and args.token is None and admin_token:
        # A development runner has one token for all, and knows no admin token.
        as_a_caller = _Server(args, None, opened)
        if as_a_caller.is_runner:
            return as_a_caller
    return server if server.is_runner else _Gateway(server.as_cluster())


def each_id(source: Source, class_name: str, state: str | None = None) -> Iterator[str]:
    after = None
    while True:
        page = source.page(class_name, state, after, 1000)
        yield from (instance["id"] for instance in page["instances"])
        if (after := page["next"]) is None:
            return


def each_history(source: Source, class_name: str) -> Iterator[History]:
    for id in each_id(source, class_name):
        with contextlib.suppress(UnknownInstance):  # Its retention has just run out.
            yield source.history(class_name, id)


class _Database:
    def __init__(self, path: str, opened: contextlib.ExitStack) -> None:
        self._path = path
        self._opened = opened
        self._archive = opened.enter_context(Archive(path))

    def page(
        self, class_name: str | None, state: str | None, after: str | None, limit: int
    ) -> Json:
        return _page_json(self._archive.instances(class_name, state, after=after, limit=limit))

    def history(self, class_name: str, id: str) -> History:
        check_names(class_name, id)
        return self._archive.history(class_name, id)

    def fork(self, class_name: str, id: str, new_id: str, at: int, rerun: bool) -> Json:
        return self._runner.fork(class_name, id, new_id, at=at, rerun=rerun).to_json()

    def resume(self, class_name: str, id: str) -> None:
        self._runner.resume(class_name, id)

    def delete(self, class_name: str, id: str, state: str | None) -> None:
        self._runner.core.admin.delete(_address(class_name, id), state)

    @functools.cached_property
    def _runner(self) -> Runner:
        """With no class served and a clock that stands still, the repair is all that changes."""
        return self._opened.enter_context(Runner({}, db=self._path, clock="manual"))


class _Gateway:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster

    def page(
        self, class_name: str | None, state: str | None, after: str | None, limit: int
    ) -> Json:
        page = self.cluster.catalog.instances(class_name, state, after=after, limit=limit)
        if state is None and after is None:
            print("a cluster lists only the instances that are held or failed", file=sys.stderr)
        for name in sorted(self.cluster.without_index):
            print(f"{name} is left out: it was not built by wkflow", file=sys.stderr)
        return _page_json(page)

    def history(self, class_name: str, id: str) -> History:
        return self.cluster.admin.history(_address(class_name, id))

    def fork(self, class_name: str, id: str, new_id: str, at: int, rerun: bool) -> Json:
        raise ForkRefused(f"{class_name} is a component, and only it can write its records")

    def resume(self, class_name: str, id: str) -> None:
        self.cluster.admin.resume(_address(class_name, id))

    def delete(self, class_name: str, id: str, state: str | None) -> None:
        self.cluster.admin.delete(_address(class_name, id), state)


class _Server:
    def __init__(
        self, args: argparse.Namespace, token: str | None, opened: contextlib.ExitStack
    ) -> None:
        import httpx  # It takes longer to load than most commands on a file take to run.

        endpoint = find_endpoint(args.url, token)
        self._url, self._token, self._ca_file = endpoint.url, endpoint.token, args.ca_file
        self._opened = opened
        self._http = httpx.Client(
            headers={"authorization": f"Bearer {endpoint.token}"} if endpoint.token else {},
            verify=tls_context(endpoint, args.ca_file),
            proxy=endpoint.proxy(),
            trust_env=False,
            timeout=_TIMEOUT_S,
        )
        opened.enter_context(self._http)
        self.greeting = self._send("GET", "/control/v1/clock")
        self.is_runner = "wkflow-control" in self.greeting.headers

    def as_cluster(self) -> Cluster:
        """A gateway has no control API, and names its classes."""
        from wkflow.http import HTTPTransport

        response = self.greeting
        if response.status_code == 404:
            response = self._send("GET", f"{wire.ADMIN_PREFIX}classes")
        if response.status_code != 200 or "wkflow-gateway" not in response.headers:
            raise self._stranger(response)
        transport = HTTPTransport(self._url, token=self._token, ca_file=self._ca_file)
        self._opened.callback(transport.close)
        return Cluster(self._url, transport, response.text.split())

    def page(
        self, class_name: str | None, state: str | None, after: str | None, limit: int
    ) -> Json:
        if class_name is not None:
            check_class(class_name)
        query = {"class": class_name, "state": state, "after": after, "limit": limit}
        return self._ask(
            "GET", "/instances", params={k: v for k, v in query.items() if v is not None}
        )

    def history(self, class_name: str, id: str) -> History:
        return History.from_json(self._ask("GET", _instance_path(class_name, id)))

    def fork(self, class_name: str, id: str, new_id: str, at: int, rerun: bool) -> Json:
        check_names(class_name, new_id)
        body = {"new_id": new_id, "at": at, "rerun": rerun}
        return self._ask("POST", f"{_instance_path(class_name, id)}/fork", json=body)

    def resume(self, class_name: str, id: str) -> None:
        self._ask("POST", f"{_instance_path(class_name, id)}/resume", json={})

    def delete(self, class_name: str, id: str, state: str | None) -> None:
        body = {"state": state} if state else {}
        self._ask("POST", f"{_instance_path(class_name, id)}/delete", json=body)

    def _ask(self, method: str, path: str, **options: Any) -> Json:
        return self._read(self._send(method, f"/control/v1{path}", **options))

    def _send(self, method: str, path: str, **options: Any) -> httpx.Response:
        import httpx

        try:
            return self._http.request(method, self._url + path, **options)
        except httpx.ConnectError as error:
            raise CommandError(
                f"could not connect to {self._url}: {error}\n"
                "Start a runner with `wkflow-runner serve`, name one with --url, "
                "or read a database with --db."
            ) from None
        except httpx.HTTPError as error:
            raise CommandError(f"no answer from {self._url}: {error}") from None

    def _stranger(self, response: httpx.Response) -> CommandError:
        status, text = response.status_code, response.text
        text = text.replace(self._token, "***") if self._token else text
        hint = "" if status in (401, 403) else "\nIt is neither wkflow-runner nor wkflow's gateway."
        return CommandError(f"{self._url} answered HTTP {status}: {text[:200].strip()}{hint}")

    def _read(self, response: httpx.Response) -> Json:
        status = response.status_code
        if response.headers.get("wkflow-control") != "1":
            raise self._stranger(response)
        answer: Json = response.json()
        if status == 200:
            return answer
        if "steps" in answer:
            steps = tuple((step["position"], step["name"]) for step in answer["steps"])
            raise ForkRefused(answer["error"], steps)
        if answer["error"].startswith("no such route"):
            raise CommandError(
                f"{self._url} has too long a path: give the URL that the runner printed"
            )
        if status == 409 and response.request.method == "POST":
            raise RepairRefused(answer["error"])
        raise {404: UnknownInstance, 502: NoAnswer}.get(status, CommandError)(answer["error"])


def _page_json(page: Page) -> Json:
    return {"instances": [one.to_json() for one in page.instances], "next": page.next}


def _address(class_name: str, id: str) -> Address:
    check_names(class_name, id)
    return Address(class_name, id)


def _instance_path(class_name: str, id: str) -> str:
    check_names(class_name, id)
    return f"/instances/{class_name}/{quote(id, safe='')}"
