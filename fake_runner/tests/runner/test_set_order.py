"""A loop over a set, which a process with another hash seed takes over half-way."""

import os
import subprocess
import sys

import pytest

LOOPS = {
    "members": "for member in members: account = [member]; pay(lambda: print(account[0]))",
    "dicts": "for one in [{'to': m} for m in members]: pay(lambda: print(one['to']))",
    "objects": "for one in map(Account, members): pay(lambda: print(one.owner))",
    "indexes": "for i in range(len(members)): pay(lambda: print(members[i]))",
    "batches": "for i in range(0, 12, 2): some = members[i : i + 2]; pay(lambda: print(*some))",
    "popped": "while members: one = Account(members.pop()); pay(lambda: print(one.owner))",
    "children": "for member in members: pause(); wf.child('payee', member).result()",
}
PAYROLL = """
import itertools, sys
from wkflow_runner import Runner

class Account:
    def __init__(self, owner):
        self.owner = owner

def payroll(wf, input):
    members, count = {order}(set("abcdefghijkl")), itertools.count()
    pause = lambda: next(count) == {paid_first} and wf.wait_for_event("go")
    pay = lambda function, **options: (pause(), wf.step("pay", function, **options))
    {loop}

def payee(wf, member: str):
    wf.step("pay", lambda: print(member))

def is_over(history):
    last = history.positions[-1]
    return history.instance.state == "completed" or (last.kind, last.state) == ("undo", "done")

with Runner(dict(w=payroll, payee=payee), db="db") as runner:
    client = runner.client("w")
    if client.start("a").positions == 0:
        client.wait("a", event="go")
    else:
        client.{then}
        while not (client.status("a").is_held or is_over(runner.history("w", "a"))):
            pass
        print(client.status("a").error, file=sys.stderr)
"""


def in_two_processes(folder, **parts):
    return [
        subprocess.run(
            [sys.executable, "-c", PAYROLL.format(**parts)],
            cwd=folder,
            env=os.environ | {"PYTHONHASHSEED": seed},
            capture_output=True,
            text=True,
            timeout=120,
        )
        for seed in "02"
    ]


@pytest.mark.parametrize("order", ["list", "sorted"])
@pytest.mark.parametrize("loop", LOOPS)
def test_nobody_is_paid_twice(tmp_path, loop, order):
    first, second = in_two_processes(
        tmp_path, order=order, loop=LOOPS[loop], paid_first=3, then="send_event('a', 'go')"
    )
    paid = (first.stdout + second.stdout).split()
    assert len(paid) == len(set(paid))
    if order == "list":
        assert "come in another order" in second.stderr
    else:
        assert (len(paid), second.stderr) == (12, "None\n")


@pytest.mark.parametrize("order", ["list", "sorted"])
def test_nobody_is_refunded_in_place_of_another(tmp_path, order):
    loop = "for one in members: pay(lambda: print(one), undo=lambda _, one=one: print(one))"
    paid, refunded = in_two_processes(
        tmp_path, order=order, loop=loop, paid_first=1, then="cancel('a')"
    )
    assert refunded.stdout == ("" if order == "list" else paid.stdout)
    assert ("come in another order" in refunded.stderr) == (order == "list")
