"""Takes every loop as far as it goes on a file, and prints who was paid; see test_set_order."""

import itertools
import json
import os
from collections import defaultdict
from functools import partial

from wkflow_runner import Runner, Step

# `step` is `wf.step`, but the second call first waits for an event.
LOOPS = {
    "members": "for m in members: step(lambda: pay(m))",
    "numbered": "for i, m in enumerate(members): step(lambda: pay(m), f'pay {i}')",
    "looked-up": "for m in members: code = ord(m); step(lambda: pay(chr(code)))",
    "dicts": "for one in [{'to': m} for m in members]: step(lambda: pay(one['to']))",
    "objects": "for one in map(Account, members): step(lambda: pay(one.owner))",
    "popped": "while members: one = Account(members.pop()); step(lambda: pay(one.owner))",
    "comprehension": "[step(partial(pay, m)) for m in members]",
    "indexes": "for i in range(12): step(lambda: pay(members[i]))",
    "batches": "for i in range(0, 12, 4): some = members[i : i + 4]; step(lambda: pay(*some))",
    "slices": "for i in range(0, 12, 4): step(lambda: pay(*members[i : i + 4]))",
    "pages": "for n in range(2): step(lambda: pay(*members[n * 6 : n * 6 + 6]))",
    "bound": "for i in (0, 6): step(partial(lambda some: pay(*some), members[i : i + 6]))",
    "field": "team = Account(members)\nfor i in (0, 6): step(lambda: pay(*team.owner[i : i + 6]))",
    "inside": "s = dict.fromkeys(members)\nfor i in (0, 6): step(lambda: pay(*list(s)[i : i + 6]))",
    "rest": "while members: step(lambda: pay(*members[:4])); members = members[4:]",
    "halves": "step(lambda: pay(*members[:6]), 'one'); step(lambda: pay(*members[6:]), 'two')",
    "helper": "page = lambda n: pay(*members[n : n + 6])\nfor i in (0, 6): step(lambda: page(i))",
    "handed-on": "for i in (0, 6): step(lambda: pay_six(pay, members, i))",
    "children": "for m in members: pause(); wf.child('payee', [wf.id, m]).result()",
    "maps": "for i in (0, 6): pause(); wf.map('pay', pay, members[i : i + 6])",
    "mapped": "for i in (0, 6): pause(); wf.map('pay', lambda n: pay(members[n]), range(i, i + 6))",
    "gathered": "for m in members: pause(); wf.gather(Step('a', int), Step('b', lambda: pay(m)))",
}
HARMLESS = {
    "whole": "step(lambda: len(members)); step(lambda: len(members))",
    "daily": "for day in range(3): step(lambda: len(members))",
    "any-one": "step(lambda: members[0]); step(lambda: len(members))",
    "by-id": "for id in (71, 72): step(lambda: len(members) + id)",
    "sorts": "for i in (0, 6): step(lambda: pay(*sorted(members)[i : i + 6]))",
    "grows": "done = []\nfor i in range(3): step(lambda: done.append(str(i)))",
    "stateful": "for bank in [Account(deploy)] * 2: step(lambda: bank.owner, undo=lambda _: bank)",
    "first-host": "hosts = list(members)\nfor i in (71, 72): step(lambda: hosts[0])",
}
EDITS = {
    "renamed": "for mail in (f'welcome-{deploy}', 'tips'): step(lambda: pay(mail))",
    "indexed": "mails = [f'welcome-{deploy}', 'tips']\nfor i in (0, 1): step(lambda: mails[i])",
}
OTHERS = {
    "quoted": "for m in members: quote = step(lambda: m * 2); step(lambda: pay(quote))",
    "undone": "for m in members: step(lambda: pay(m), undo=lambda _, m=m: pay(m))",
    "cleaned-up": """for m in members:
    try: step(lambda: pay(m)); pause()
    finally: step(lambda: pay(m))""",
}
ALL = LOOPS | HARMLESS | EDITS | OTHERS
paid = defaultdict(list)


class Account:
    def __init__(self, owner):
        self.owner = owner


def pay_six(pay, members, first):
    pay(*members[first : first + 6])


def payroll(wf, _):
    loop, order, _ = wf.id.split(".")
    calls = itertools.count()

    def pause():
        if next(calls) == 1:
            wf.wait_for_event("go")

    def step(function, name="pay", **options):
        pause()
        return wf.step(name, function, **options)

    def pay(*members):
        paid[wf.id] += members

    body = ALL[loop].replace("\n", "\n ")
    scope = {"partial": partial, "Step": Step, "Account": Account, "pay_six": pay_six}
    exec(f"def run(wf, members, step, pause, pay, deploy):\n {body}", scope)
    members = {"list": list, "sorted": sorted}[order](set("abcdefghijkl"))
    scope["run"](wf, members, step, pause, pay, os.environ["PYTHONHASHSEED"])


def payee(wf, input: list[str]):
    wf.step("pay", lambda: paid[input[0]].append(input[1]))


if __name__ == "__main__":
    ids = list(map(".".join, itertools.product(ALL, ["list", "sorted"], ["go", "cancel"])))
    with Runner({"w": payroll, "payee": payee}, db="db") as runner:
        client = runner.client("w")
        for id in ids:
            if client.start(id).positions == 0:
                client.wait(id, event="go")
                continue
            client.cancel(id) if id.endswith("cancel") else client.send_event(id, "go")
            while not (client.status(id).is_held or client.status(id).is_finished):
                pass
            while runner.history("w", id).instance.undoing and not client.status(id).is_held:
                pass
        print(json.dumps({id: (paid[id], client.status(id).error) for id in ids}))
