"""A driver with no client. It says "unknown" to everything, unless the id asks for worse."""

import json
import os
import signal
import subprocess
import sys
import time

UNKNOWN = {
    "result": "error",
    "kind": "unknown",
    "status": 0,
    "message": b"no such workflow instance".hex(),
    "undelivered": False,
}
MARKUP = "<script>alert(1)</script> \x1b[2J [bold] ]]> | `\0"
JUNK = {
    "prints-text": "hello \x1b[2J",
    "prints-a-list": "[1, 2]",
    "prints-deep-json": "[" * 100_000,
    "prints-bad-hex": json.dumps({**UNKNOWN, "message": "xyz"}),
    "prints-a-wrong-type": json.dumps({**UNKNOWN, "undelivered": "false"}),
    "leaves-a-key-out": json.dumps({"result": "status", "state": "running"}),
    "prints-another-result": json.dumps({"result": "fine"}),
    "prints-twice": f"{json.dumps(UNKNOWN)}\n{json.dumps(UNKNOWN)}",
    "is-wrong": json.dumps({**UNKNOWN, "message": MARKUP.encode().hex()}),
}


def answer(id):
    if id == "exits":
        sys.exit(MARKUP)
    if id == "is-killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if id.startswith("hangs"):
        child = subprocess.Popen(["sleep", "60"])
        with open(f"{id}.part", "w") as pids:  # noqa: PTH123
            pids.write(f"{os.getpid()} {child.pid}")
        os.rename(f"{id}.part", f"{id}.pids")  # noqa: PTH104
        time.sleep(60)
    while id == "prints-for-ever":
        os.write(1, b"x" * 2**20)
    return JUNK.get(id, json.dumps(UNKNOWN))


greeting = sys.argv[1] if sys.argv[1:] else '{"protocol":1,"features":["exact-messages"]}'
os.write(1, greeting.encode() + b"\n")
for line in sys.stdin:
    request = json.loads(line)
    is_open = request["op"] == "open"
    reply = '{"result":"ok"}' if is_open else answer(bytes.fromhex(request["id"]).decode())
    os.write(1, reply.encode() + b"\n")
