"""The kinds of argument that several commands take."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable
from datetime import datetime, timezone
from pathlib import Path

from wkflow_runner._cli.exits import CommandError

_ENV_FILE_BYTES = 1024 * 1024
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")


def add_source(command: argparse.ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print JSON")
    group = command.add_argument_group("where the records are")
    either = group.add_mutually_exclusive_group()
    either.add_argument("--db", metavar="FILE", help="a runner's database")
    either.add_argument(
        "--url", help="a runner, or a cluster's gateway (default: WKFLOW_URL, or 127.0.0.1:8080)"
    )
    add_server(group.add_argument)


def add_server(add: Callable[..., argparse.Action]) -> None:
    add("--token", help="the server's token (default: WKFLOW_ADMIN_TOKEN, or WKFLOW_TOKEN)")
    add("--ca-file", metavar="FILE", help="certificates to verify the server by")


def count(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def moment(text: str) -> datetime | int:
    """Milliseconds since the Unix epoch, or an ISO date, in UTC unless it says otherwise."""
    if text.isascii() and text.isdigit():
        return int(text)
    try:
        given = datetime.fromisoformat(text.replace("Z", "+00:00"))
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a time such as 2030-01-31 or 2030-01-31T09:00:00Z"
        ) from None
    return given if given.tzinfo else given.replace(tzinfo=timezone.utc)


def class_and_value(text: str) -> tuple[str, str]:
    class_name, equals, value = text.partition("=")
    if not (class_name and equals and value):
        raise argparse.ArgumentTypeError(f"{text!r} must begin with a class and =")
    return class_name, value


def read_env_file(name: str) -> dict[str, str]:
    """Read it as a WasmKeep node does. No error repeats a value."""
    try:
        with Path(name).open("rb") as file:
            data = file.read(_ENV_FILE_BYTES + 1)
        if len(data) > _ENV_FILE_BYTES:
            raise CommandError(f"cannot read {name}: it is past the limit of 1 MiB")
        lines = data.decode("utf-8-sig").split("\n")
    except OSError as error:
        raise CommandError(f"cannot read {name}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise CommandError(f"cannot read {name}: it is not UTF-8") from None
    values = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        if _CONTROL.search(line):
            raise CommandError(f"{name}, line {number}: it has a control character")
        key, equals, value = (part.strip() for part in line.removeprefix("export ").partition("="))
        if not (equals and len(key.split()) == 1):
            raise CommandError(f"{name}, line {number}: expected NAME=value")
        is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
        values[key] = value[1:-1] if is_quoted else value
    return values
