"""What the command prints. Results go to standard output, and complaints to standard error."""

from __future__ import annotations

import argparse
import base64
import json
import sys

from wkflow._core.call import CallError
from wkflow._core.errors import WorkflowError
from wkflow._core.text import format_time, is_never, printable
from wkflow._core.wire import Status


def show_status(status: Status, args: argparse.Namespace) -> None:
    if args.raw:
        sys.stdout.buffer.write(status.output or b"")
    elif args.json:
        print(json.dumps(_status_object(status)))
    else:
        rows = {
            "instance": f"{args.class_name}/{args.id}",
            "state": f"{status.state} (held)" if status.is_held else status.state,
            "waiting for": ", ".join(status.waiting_for) or None,
            "wakes at": None if status.wake_at is None else _wake_time(status.wake_at),
            "output": "(empty)" if status.output == b"" else status.output,
            "error": status.error,
            "positions": str(status.positions),
        }
        for label, value in rows.items():
            if value is not None:
                print(f"{label:13}{printable(value)}")


def show_progress(progress: bytes | None, args: argparse.Namespace) -> None:
    if args.raw:
        sys.stdout.buffer.write(progress or b"")
    elif args.json:
        print(json.dumps(_bytes_fields("progress", progress)))
    else:
        print("(none)" if progress is None else printable(progress or "(empty)"))


def show_sent(args: argparse.Namespace) -> None:
    if args.json:
        print(json.dumps({"sent": args.name}))
    else:
        print(printable(f'sent "{args.name}" to {args.class_name}/{args.id}'))


def show_error(error: WorkflowError, args: argparse.Namespace) -> None:
    if args.json:
        failure = {
            "kind": error.kind,
            "message": str(error),
            "status": error.status,
            "undelivered": error.undelivered,
        }
        print(json.dumps({"failure": failure}))
    complain(str(error))
    if isinstance(error.__cause__, CallError) and (advice := advice_for(error.__cause__)):
        complain(advice)
    if args.command == "send" and error.kind == "call" and not error.undelivered:
        warn_of_a_lost_answer(args)


def warn_of_a_lost_answer(args: argparse.Namespace) -> None:
    again = "could record a second one" if args.key is None else "with the same key is safe"
    complain(f"the event may have been recorded; sending it again {again}")


def advice_for(error: CallError) -> str | None:
    """What to try, where a call error points to a likely mistake."""
    if "CERTIFICATE_VERIFY_FAILED" in error.detail:
        return "to trust a private certificate authority, give --ca-file"
    if error.detail.startswith("could not connect") and "SSL" not in error.detail:
        return (
            "no runner is listening there; start one with `wkflow-runner serve`, "
            "or name another with --url or WKFLOW_URL"
        )
    if error.detail.startswith("HTTP 401"):
        return "the token is missing or wrong; set WKFLOW_TOKEN or give --token"
    if error.detail.startswith("HTTP 404"):
        return "that answer is not a runner's or a gateway's; check --url or WKFLOW_URL"
    return None


def complain(message: str) -> None:
    print(f"wkflow: {printable(message)}", file=sys.stderr)


def _wake_time(ms: int) -> str:
    return "never (no timeout)" if is_never(ms) else format_time(ms)


def _status_object(status: Status) -> dict[str, object]:
    return {
        "state": status.state,
        "wake_at": status.wake_at,
        "waiting_for": status.waiting_for,
        **_bytes_fields("output", status.output),
        "error": status.error,
        "positions": status.positions,
        "is_held": status.is_held,
    }


def _bytes_fields(name: str, data: bytes | None) -> dict[str, str | None]:
    return {
        name: None if data is None else _text_or_none(data),
        f"{name}_base64": None if data is None else base64.b64encode(data).decode("ascii"),
    }


def _text_or_none(data: bytes) -> str | None:
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        return None
