"""Where the commands find records: in a database file, or at a running server."""

from __future__ import annotations

import argparse
import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Protocol
from urllib.parse import quote

from wkflow._core.ca_file import tls_context
from wkflow._core.endpoint import find_endpoint
from wkflow_runner import Archive, ForkRefused, History, Runner, UnknownInstance
from wkflow_runner._cli.exits import CommandError
from wkflow_runner._history.names import check_class, check_names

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

    def histories(self, class_name: str) -> Iterator[History]: ...

    def fork(self, class_name: str, id: str, new_id: str, at: int, rerun: bool) -> Json: ...


@contextlib.contextmanager
def open_source(args: argparse.Namespace) -> Iterator[Source]:
    try:
        if args.db is not None:
            with Archive(args.db) as archive:
                yield _Database(args.db, archive)
        else:
            with contextlib.closing(_Server(args.url, args.token, args.ca_file)) as server:
                yield server
    except ForkRefused:
        raise
    except ValueError as problem:
        raise CommandError(problem) from None


class _Database:
    def __init__(self, path: str, archive: Archive) -> None:
        self._path = path
        self._archive = archive

    def page(
        self, class_name: str | None, state: str | None, after: str | None, limit: int
    ) -> Json:
        page = self._archive.instances(class_name, state, after=after, limit=limit)
        return {"instances": [one.to_json() for one in page.instances], "next": page.next}

    def history(self, class_name: str, id: str) -> History:
        check_names(class_name, id)
        return self._archive.history(class_name, id)

    def histories(self, class_name: str) -> Iterator[History]:
        return self._archive.histories(class_name)

    def fork(self, class_name: str, id: str, new_id: str, at: int, rerun: bool) -> Json:
        # With no class served and a clock that stands still, the copy is all that changes.
        with Runner({}, db=self._path, clock="manual") as runner:
            return runner.fork(class_name, id, new_id, at=at, rerun=rerun).to_json()


class _Server:
    def __init__(self, url: str | None, token: str | None, ca_file: str | None) -> None:
        import httpx  # It takes longer to load than most commands on a file take to run.

        if token is None:
            token = os.environ.get("WKFLOW_ADMIN_TOKEN") or None
        endpoint = find_endpoint(url, token)
        self._url = endpoint.url
        self._http = httpx.Client(
            headers={"authorization": f"Bearer {endpoint.token}"} if endpoint.token else {},
            verify=tls_context(endpoint, ca_file),
            proxy=endpoint.proxy(),
            trust_env=False,
            timeout=_TIMEOUT_S,
        )

    def close(self) -> None:
        self._http.close()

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

    def histories(self, class_name: str) -> Iterator[History]:
        after = None
        while True:
            page = self.page(class_name, None, after, 1000)
            for instance in page["instances"]:
                with contextlib.suppress(UnknownInstance):  # Its retention has just run out.
                    yield self.history(class_name, instance["id"])
            if (after := page["next"]) is None:
                return

    def fork(self, class_name: str, id: str, new_id: str, at: int, rerun: bool) -> Json:
        check_names(class_name, new_id)
        body = {"new_id": new_id, "at": at, "rerun": rerun}
        return self._ask("POST", f"{_instance_path(class_name, id)}/fork", json=body)

    def _ask(self, method: str, path: str, **options: Any) -> Json:
        import httpx

        try:
            response = self._http.request(method, f"{self._url}/control/v1{path}", **options)
        except httpx.ConnectError as error:
            raise CommandError(
                f"could not connect to {self._url}: {error}\n"
                "Start a runner with `wkflow-runner serve`, name one with --url, "
                "or read a database with --db."
            ) from None
        except httpx.HTTPError as error:
            raise CommandError(f"no answer from {self._url}: {error}") from None
        return self._read(response)

    def _read(self, response: httpx.Response) -> Json:
        status = response.status_code
        if response.headers.get("wkflow-control") != "1":
            hint = "" if status in (401, 403) else "\nOnly wkflow-runner has a control API."
            raise CommandError(
                f"{self._url} answered HTTP {status}: {response.text[:200].strip()}{hint}"
            )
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
        raise (UnknownInstance if status == 404 else CommandError)(answer["error"])


def _instance_path(class_name: str, id: str) -> str:
    check_names(class_name, id)
    return f"/instances/{class_name}/{quote(id, safe='')}"
