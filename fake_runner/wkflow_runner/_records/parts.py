"""Questions and answers of any size, in parts that fit a host's limits on a body and on CPU time.

The actor keeps the parts in its memory. If it loses them, the asker begins again.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl

from wkflow._core.call import Message, Response
from wkflow_runner._records.packing import pack, unpack

PART_BYTES = 2**20
_KEPT = 2
"""How many unfinished questions, and how many unfinished answers, an actor keeps."""

LOST = Response(410, b"an earlier part is no longer kept\n")


def ask(post: Callable[[str, bytes], Response], question: object) -> Response:
    """``post`` takes a query and a body. Give the whole answer, or the first that is no 200."""
    body, id = pack(question), os.urandom(8).hex()
    for sent in range(0, len(body), PART_BYTES):
        query = f"?id={id}&sent={sent}&of={len(body)}"
        response = post(query, body[sent : sent + PART_BYTES])
        if response.status != 200:
            return response
    size, answer = int.from_bytes(response.body[:8], "big"), bytearray(response.body[8:])
    while len(answer) < size:
        response = post(f"?id={id}&received={len(answer)}", b"")
        if response.status != 200:
            return response
        answer += response.body
    return Response(200, bytes(answer))


class Parts:
    """The actor's side."""

    def __init__(self) -> None:
        self._questions: dict[str, bytearray] = {}
        self._answers: dict[str, bytes] = {}

    def answer(self, message: Message, work: Callable[..., object]) -> Response:
        """Once a question is whole, call ``work`` with its values, and answer with the result."""
        query: dict[str, Any] = dict(parse_qsl(message.path.partition("?")[2]))
        id = query["id"]
        if "received" in query:
            return self._more(id, int(query["received"]))
        question = self._questions.pop(id, bytearray())
        if len(question) != int(query["sent"]):
            return LOST
        question += message.body
        if len(question) < int(query["of"]):
            _keep(self._questions, id, question)
            return Response(200)
        values = unpack(question)
        del question  # An actor has memory for only a few copies of a large value.
        answer = pack(work(*values))
        if len(answer) > PART_BYTES:
            _keep(self._answers, id, answer)
        return Response(200, len(answer).to_bytes(8, "big") + answer[:PART_BYTES])

    def _more(self, id: str, received: int) -> Response:
        answer = self._answers.get(id)
        if answer is None:
            return LOST
        if received + PART_BYTES >= len(answer):
            del self._answers[id]
        return Response(200, answer[received : received + PART_BYTES])


def _keep(kept: dict[str, Any], id: str, value: object) -> None:
    kept[id] = value
    if len(kept) > _KEPT:
        del kept[next(iter(kept))]
