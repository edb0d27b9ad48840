"""The workflows of the tests that need a built component. A build is slow, so they share one.

The input is ``NAME`` or ``NAME ARGUMENT``, and picks the function. It runs on the fake too.
"""

import asyncio
import collections
import dataclasses
import datetime
import decimal
import enum
import gc
import json
import os
import random
import zoneinfo
from pathlib import Path

import dateutil.tz
import httpx

import wkflow
from wkflow_runner import ChildFailed, Fail, Retry, Runner, Workflow, current

PRICES = Path(__file__).with_name("prices.csv").read_text()
CLASS = "shop"
COUPONS, DEALT = random.Random(), random.Random(7).random()


def dispatch(wf, input):
    name, _, argument = input.decode().partition(" ")
    output = globals()[name](wf, argument)
    return output if isinstance(output, bytes | str | None) else json.dumps(output)


shop = Workflow(dispatch, max_attempts=3, retention_ms=60_000)


def approval(wf, _):
    wf.step("reserve", lambda: "held")
    wf.step("label", lambda: b"\0\xff")
    wf.sleep("cool-off", 1000)
    return wf.wait_for_event("approved", 5000) or "timed out"


def order(wf, _):
    wf.step("reserve", lambda: "held")
    return wf.step("charge", wf.wait_for_event("approved", 5000).decode)


def steps(wf, count):
    return sum(wf.step("step", lambda: 1) for _ in range(int(count)))


def rows(count, first=0):
    """About 50 bytes of JSON each."""
    return [
        {"id": number, "sku": "lamp-large", "price": 12.5} for number in range(first, first + count)
    ]


def long_record(wf, kind_and_count):
    """Each event "more" makes it replay about that many positions of one kind, and add a step."""
    kind, count = kind_and_count.split()
    line = Line(Size.SMALL, decimal.Decimal("1.10"), datetime.date(2030, 1, 2))
    numbers = range(int(count))
    if kind == "item":
        wf.map("item", lambda number: "a result", numbers)
    elif kind in ("child", "any"):
        children = [wf.child("child") for _ in numbers]
        if kind == "child":
            list(wf.as_completed(children))
        while kind == "any" and children:
            children.remove(wf.wait_any(children).child)
    elif kind == "sleep":
        for _ in numbers:
            wf.sleep("sleep", 0)
    elif kind == "event":
        for _ in numbers:
            wf.wait_for_event("data")
    else:
        function, options = {
            "step": (lambda: "a result", {}),
            "undo": (lambda: {"id": 7, "paid": True}, {"undo": lambda paid: None}),
            "typed": (lambda: line, {"returns": Line}),
            "typed-list": (lambda: [line] * 20, {"returns": list[Line]}),
            "date": (lambda: line.due, {"returns": datetime.date}),
            "small-json": (lambda: rows(15), {}),
            "json": (lambda: rows(1000, number), {}),
            "numbers": (lambda: [1] * 5000, {}),
            "text": (lambda: "é\n" * 25_000, {}),
            "bytes": (lambda: bytes(2**20), {}),
        }[kind]
        for number in numbers:
            wf.step(f"step-{number}", function, **options)
    while wf.wait_for_event("more"):
        wf.step("step", lambda: "a result")


def late_spin(wf, count):
    steps(wf, count)
    return wf.step("spin", spin_while_told)


def spin_while_told():
    return spin() if current.env("SPIN") else current.attempt()


def hoard(wf, _):
    wf.step("hoard", lambda: len(bytearray(2**28)), retry=Retry(attempts=1))


def large(wf, text):
    """The input goes to a child, which gives it back with the payload of an event."""
    child = wf.child(CLASS, f"large_child {text}", id=f"{wf.id}.child")
    return child.result()


def large_child(wf, text):
    return wf.step("keep", text.encode) + wf.wait_for_event("rest")


def grows(wf, _):
    return wf.child(CLASS, f"grows_child {'a' * 14_000_000}", id=f"{wf.id}.child").result()


def grows_child(wf, text):
    return bytes(16_000_000)


def flaky(wf, succeeds_at):
    def charge():
        if current.attempt() < int(succeeds_at):
            raise ConnectionError("the bank is down")
        return current.attempt()

    return wf.step("charge", charge)


def mendable(wf, count):
    """Held until the setting MENDED is there, and then failed, unless it has been resumed."""
    steps(wf, count)
    if not os.environ.get("MENDED"):
        raise KeyError("sku")
    return flaky(wf, 4)


def spin():
    while True:
        pass


def trap_in_step(wf, times):
    return wf.step("spin", lambda: spin() if current.attempt() <= int(times) else current.attempt())


def trap_outside(wf, _):
    wf.step("first", lambda: 1)
    spin()


def crash(wf, _):
    raise KeyError("sku")


def results(wf, _):
    values = [None, "", b"", 'a"\\\0é😀', {"a": [1.5]}, "x" * 5000, b"\xff" * 5000, 0]
    got = [wf.step("é\0\n"[number % 3], lambda v=value: v) for number, value in enumerate(values)]
    wf.sleep("so that they are replayed", 1)
    return got == values


def huge_result(wf, _):
    wf.step("huge", lambda: bytes(2**24))


def effects(wf, _):
    for name in ("one", "two"):
        wf.step(name, lambda: current.call("witness/a", "POST", "/").status)


def late_imports(wf, _):
    def step():
        import csv
        import importlib
        from xml.etree import ElementTree
        from zoneinfo import ZoneInfo

        moment = datetime.datetime.strptime("2030-07-01 12:00", "%Y-%m-%d %H:%M")
        return [
            next(csv.reader([PRICES])),
            ElementTree.fromstring("<a>b</a>").text,
            importlib.import_module("statistics").mean([1, 3]),
            moment.replace(tzinfo=ZoneInfo("Europe/Paris")).isoformat(),
            [b"\x80".decode("cp1252"), "bücher".encode("idna").decode(), "日".encode("sjis").hex()],
            Runner.__name__,
        ]

    return wf.step("import", step)


def late_member(wf, _):
    from built_parts import rate

    return [rate]


async def double(number):
    await asyncio.sleep(0)
    return 2 * number


def own_loops(wf, _):
    async def main():
        return wf.step("inside a loop", lambda: double(3))

    doubled = wf.map("with a loop", lambda number: asyncio.run(double(number)), [1, 2])
    return [*doubled, asyncio.run(main())]


def enum_moment(wf, _):
    wf.sleep_until("past", enum.IntEnum("Moment", "FIRST").FIRST)


def set_order(wf, _):
    return list({"ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen"})


def chance(wf, _):
    return wf.step("draw", lambda: [random.random(), os.urandom(8).hex(), COUPONS.random()])


def outcomes(wf, *functions):
    tried = [wf.try_step("try", function, retry=Retry(attempts=1)) for function in functions]
    return [one.value if one.ok else one.error for one in tried]


def environment(wf, _):
    return outcomes(
        wf,
        lambda: os.environ.get("MODE", "sandbox"),
        lambda: os.getenv("NOT_SET_ANYWHERE", "default"),
        lambda: collections.ChainMap(os.environ or {}, {"MODE": "sandbox"})["MODE"],
        lambda: os.getenvb(b"MODE").decode(),
        lambda: dict(os.environ),
    )


def files(wf, _):
    noon = datetime.datetime(2030, 1, 1, 12, tzinfo=datetime.timezone.utc)
    prices = Path(__file__).with_name("prices.csv")
    return outcomes(
        wf,
        lambda: noon.astimezone(dateutil.tz.gettz("Asia/Tokyo")).hour,
        lambda: os.access(prices, os.R_OK) and prices.read_text() == PRICES,
        lambda: Path("absent").read_text(),
        lambda: prices.write_text(""),
        lambda: prices.with_suffix(".old").exists(),
    )


def choices(wf, url):
    return outcomes(
        wf,
        lambda: httpx.get(url, verify=False),
        lambda: httpx.get(url, headers={"host": "bank.example"}),
    )


class Size(enum.Enum):
    SMALL = "small"


@dataclasses.dataclass
class Line:
    size: Size
    price: decimal.Decimal
    due: datetime.date


def typed(wf, _):
    lines = [Line(Size.SMALL, decimal.Decimal("1.10"), datetime.date(2030, 1, 2))]
    got = wf.step("lines", lambda: lines, returns=list[Line])
    nine = datetime.datetime(2031, 3, 29, 9, tzinfo=zoneinfo.ZoneInfo("Europe/Berlin"))
    moment = wf.step("moment", lambda: nine, returns=datetime.datetime)
    wf.sleep("so that it is replayed", 1)
    return got == lines and moment.tzinfo == nine.tzinfo


def surroundings(wf, _):
    def step():
        other = current.client(CLASS).start("other", "steps 1").state
        answer = current.call(f"{CLASS}/other", "GET", "/elsewhere")
        try:
            current.call(f"{CLASS}/{wf.id}", "GET", "/")
        except wkflow.CallError as error:
            own = error.kind
        env = [current.env("BANK_URL"), current.env("NOT_SET_ANYWHERE")]
        return [current.key()[32:], current.attempt(), env, other, answer.status, own]

    return wf.step("look", step)


def outcome_of(request):
    try:
        response = request()
    except httpx.HTTPError as error:
        return type(error).__name__
    return [response.status_code, response.headers.get("x-seen"), response.text]


def fetch(wf, url):
    def post():
        return httpx.post(url, json={"a": 1}, headers={"x-key": "k"}, timeout=1)

    return wf.step("fetch", lambda: outcome_of(post))


def fetch_async(wf, url):
    async def post():
        async with httpx.AsyncClient(timeout=1) as client:
            return await client.post(url, json={"a": 1}, headers={"x-key": "k"})

    return wf.step("fetch", lambda: outcome_of(lambda: asyncio.run(post())))


def fetch_large(wf, url):
    def echo():
        body = bytes(range(256)) * 2000
        with httpx.Client() as client, client.stream("PUT", url, content=body) as response:
            return b"".join(response.iter_bytes()) == body

    return wf.step("echo", echo)


def fetch_unclosed(wf, url):
    def peek():
        client = httpx.Client()
        status = client.send(client.build_request("GET", url), stream=True).status_code
        gc.collect()
        return status

    return wf.step("peek", peek, retry=Retry(attempts=1))


def fetch_wrapped(wf, url):
    def call_an_sdk():
        try:
            return httpx.get(url).text
        except httpx.HTTPError as error:
            raise RuntimeError("the SDK's own error") from error

    return wf.step("fetch", call_an_sdk)


async def get(url):
    async with httpx.AsyncClient(timeout=20) as client:
        return (await client.get(url)).text


def fetch_together(wf, url):
    return wf.map("fetch", get, [url] * 3, concurrency=3, retry=Retry(attempts=1))


def fetch_many(wf, url):
    async def gather():
        async with httpx.AsyncClient(timeout=20) as client:
            return len(await asyncio.gather(*(client.get(url) for _ in range(18))))

    return wf.step("fetch", gather, retry=Retry(attempts=1))


def too_slow(wf, url):
    slow = (lambda: get(url)) if url else (lambda: asyncio.sleep(20))
    return wf.try_step("slow", slow, timeout=20, retry=Retry(attempts=1)).error


def saga(wf, _):
    wf.log.info("reserving")
    wf.map("reserve", str.upper, ["a", "b"], undo=lambda held: None)
    wf.step("charge", lambda: 5, undo=lambda paid: None)
    arrival = wf.wait_any(["approved", "rejected"])
    if arrival.name == "rejected":
        raise Fail("not approved")
    return [wf.patched("new"), wf.now().year > 2000, wf.uuid().version, wf.random().random() < 1]


def family(wf, inputs):
    children = [
        wf.child(CLASS, input, id=f"{wf.id}.{n}") for n, input in enumerate(inputs.split(","))
    ]
    outcomes = {}
    for child in wf.as_completed(children):
        try:
            outcomes[child.id] = child.result().decode()
        except ChildFailed as error:
            outcomes[child.id] = error.state
    return dict(sorted(outcomes.items()))


def foreign_child(wf, class_name):
    return wf.child(class_name, "item=lamp;cooloff_ms=0", id=wf.id).result()


def countdown(wf, left):
    wf.sleep("tick", 1000)
    if int(left):
        wf.restart(f"countdown {int(left) - 1}")
    return wf.wait_for_event("kept")


def leave_children(wf, count):
    for _ in range(int(count)):
        wf.child("child")
