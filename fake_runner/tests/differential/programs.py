"""Seeded programs for `family`, whose course does not depend on what any host leaves open.

- The order of what two instances do at one moment is open. So durations are drawn from a wide
  range, and a sleep follows whatever sets another instance going.
- A component ends a run when its CPU time is nearly spent, and the state after a crash or a cut is
  the one that its run began in. So a sleep comes right before each, unless every run makes one
  attempt.
- Which items of a map have begun when one fails for good is timing. So with several under way,
  only the last may.
- After a trap the host itself waits a second or more. So no backoff is shorter than that wait.
"""

import itertools

from fake_runner.tests.differential.family import RESULTS

EVENTS = ("a", "b", "clé")
IDS = ("one", "two", "three", "fü r%")
MAX_ATTEMPTS = 3

_WEIGHTS = {
    "step": 12,
    "map": 4,
    "gather": 2,
    "guarded": 4,
    "sleep": 2,
    "wait": 4,
    "wait_any": 3,
    "value": 3,
    "children": 3,
    "crash": 1,
    "code_change": 1,
}
_WEIGHTS_WITH_CHILDREN = {**_WEIGHTS, "join": 7, "as_completed": 5, "cancel": 2, "wait_any": 6}


class Programs:
    def __init__(self, chance, *, one_attempt_a_run, changes_code):
        self.child_ids = []
        self._chance = chance
        self._one_attempt_a_run = one_attempt_a_run
        self._changes_code = changes_code
        self._labels = itertools.count()

    def program(self, depth=0, *, sleeps_first=False):
        chance, label = self._chance, f"p{next(self._labels)}"
        instructions = self._sleep() if sleeps_first else []
        for _ in range(chance.randint(1, 3 if depth else 7)):
            children = sum(one["do"] == "child" for one in instructions)
            weights = _WEIGHTS_WITH_CHILDREN if children else _WEIGHTS
            [kind] = chance.choices(list(weights), list(weights.values()))
            instructions += getattr(self, f"_{kind}")(children=children, depth=depth)
        if self._one_in(4):
            instructions.append({"do": "fail"})
        elif depth < 2 and self._one_in(6):
            has_children = any(one["do"] == "child" for one in instructions)
            program = self.program(depth + 1, sleeps_first=has_children)
            instructions += [] if self._one_in(4) else [{"do": "keep"}]
            instructions.append({"do": "restart", "program": program})
        return {"label": label, "instructions": instructions}

    def duration(self):
        return self._chance.randint(1, 200_000)

    def _one_in(self, count):
        return self._chance.randrange(count) == 0

    def _backoff(self):
        return max(self.duration(), 4_001)

    def _timeout(self):
        return None if self._one_in(4) else self.duration()

    def _sleep(self, **_):
        return [{"do": self._chance.choice(["sleep"] * 4 + ["sleep_until"]), "ms": self.duration()}]

    def _fresh_run(self):
        return [] if self._one_attempt_a_run else self._sleep()

    def _plan(self, slips, most=MAX_ATTEMPTS):
        """What each attempt does, until one returns."""
        count = 0 if not self._one_in(3) else self._chance.randint(1, most)
        return self._chance.choices(slips, k=count)

    def _options(self):
        chance, cuts = self._chance, ["cut"] * self._one_attempt_a_run
        retry = {"attempts": chance.randint(2, 4), "base": self._backoff(), "max": self._backoff()}
        is_async = self._one_in(3)
        return {
            "result": chance.choice(list(RESULTS)),
            "is_async": is_async,
            "may_hang": is_async and self._one_in(3),
            "retry": dict(chance.sample(list(retry.items()), 2)) if self._one_in(2) else None,
            "undo": self._plan(["raise"] * 4 + ["fail", *cuts]) if self._one_in(2) else None,
        }

    def _step(self, **_):
        options = self._options()
        slips = ["raise"] * 6 + ["cut"] * 3 + ["decline", "fail", "garble"]
        plan = self._plan(slips + ["hang"] * 6 * options["may_hang"])
        step = {"do": "step", "plan": plan, **options}
        step |= {"tries": self._one_in(3), "catches": self._one_in(3)}
        return [*(self._fresh_run() if "cut" in plan else []), step]

    def _map(self, **_):
        options, concurrency = self._options(), self._chance.choice([1, 2, 10])
        passing = ["raise"] * 4 + ["hang"] * options["may_hang"]
        any_slip = [*passing, "decline", "fail"]
        count = self._chance.randint(0, 5)
        if concurrency == 1:
            plans = [self._plan(any_slip + ["cut"] * self._one_attempt_a_run) for _ in range(count)]
        else:
            plans = [*(self._plan(passing, most=1) for _ in range(count)), self._plan(any_slip)]
        options |= {"concurrency": concurrency, "tries": self._one_in(3)}
        return [{"do": "map", "plans": plans, **options}]

    def _gather(self, **_):
        plans = [self._plan(["raise"], most=1) for _ in range(self._chance.randint(1, 3))]
        last = self._plan(["raise"] * 4 + ["decline", "fail"])
        return [{"do": "gather", "plans": [*plans, last], **self._options()}]

    def _guarded(self, **_):
        kinds = [self._step, self._step, self._sleep, self._wait, self._map, self._crash]
        block = [one for make in self._chance.choices(kinds, k=2) for one in make()]
        clean_up = [one for make in self._chance.choices(kinds[:4], k=2) for one in make()]
        return [{"do": "guarded", "block": block, "clean_up": clean_up}]

    def _wait(self, **_):
        event, typed = self._chance.choice(EVENTS), self._one_in(4)
        return [{"do": "wait", "event": event, "ms": self._timeout(), "typed": typed}]

    def _wait_any(self, children, **_):
        chance = self._chance
        some = chance.sample(range(children), chance.randint(0, children))
        events = chance.sample(EVENTS, chance.randint(0 if some else 1, 3))
        return [{"do": "wait_any", "events": events, "children": some, "ms": self._timeout()}]

    def _value(self, **_):
        return [
            {"do": self._chance.choice(["now", "random", "uuid", "patched", "keep", "progress"])}
        ]

    def _children(self, depth, **_):
        if depth > 1:
            return []
        starts = []
        for number in range(self._chance.randint(1, 3)):
            program, id = self.program(depth + 1, sleeps_first=number > 0), None
            if number == 0 and self._one_in(6):
                id = self._chance.choice(IDS)  # If it exists, it knows of no parent and is polled.
                # A child that took its own ancestor would tell it and cancel it at one moment.
                id = None if depth else id
            elif self._one_in(2):
                id = f"child-{program['label']}"
                self.child_ids.append(id)
            starts.append({"do": "child", "program": program, "id": id, "detach": self._one_in(4)})
        if self._one_in(30):
            starts = [starts[0] | {"class_name": "unserved"}]
        return starts + self._sleep()

    def _join(self, children, **_):
        child = self._chance.randrange(children)
        return [{"do": "join", "child": child, "catches": not self._one_in(3)}, *self._step()]

    def _as_completed(self, **_):
        return [{"do": "as_completed", "ms": self._timeout()}, *self._step()]

    def _cancel(self, children, **_):
        return [{"do": "cancel", "child": self._chance.randrange(children)}, *self._sleep()]

    def _crash(self, **_):
        return [*self._fresh_run(), {"do": "crash", "heals": not self._one_in(3)}]

    def _code_change(self, **_):
        if self._changes_code and self._one_in(3):
            return [*self._sleep(), {"do": "renamed_later", "ms": self.duration()}]
        return [*self._sleep(), {"do": "patched_later"}, *self._sleep()]
