"""The saga in inspector.png. Run this file to take that screenshot again."""

import logging
import shutil
from datetime import timedelta
from pathlib import Path

from playwright.sync_api import sync_playwright

from wkflow_runner import Fail, Run, Runner, current


def charge() -> dict[str, object]:
    if current.attempt() == 1:
        raise TimeoutError("the bank did not answer")
    return {"payment": "pay_81", "amount": 129.0}


def order(wf: Run, input: bytes) -> str:
    wf.map("reserve", str.upper, input.decode().split(), undo=lambda reservation: None)
    if "voucher" in input.decode():
        raise KeyError("voucher")
    wf.step("charge", charge, undo=lambda payment: None)
    wf.wait_any(["approved", "rejected"], timeout=timedelta(days=1))
    return wf.child("shipping", id=wf.id.replace("order", "parcel")).result().decode()


def shipping(wf: Run, input: bytes) -> str:
    wf.sleep("pack", timedelta(minutes=20))
    if wf.id == "parcel-1042":
        raise Fail("no courier serves this address")
    return "delivered"


def place_orders(runner: Runner) -> None:
    orders = runner.client("orders")
    for number in range(1040, 1045):
        orders.start(f"order-{number}", "lamp desk chair")
    runner.advance(timedelta(minutes=5))
    orders.cancel("order-1041")
    for id in ("order-1040", "order-1042"):
        orders.send_event(id, "approved", "by the shop")
    runner.advance(timedelta(minutes=25))
    orders.start("order-1045", "lamp voucher")
    runner.advance(0)


def main() -> None:
    logging.disable()
    with (
        Runner({"orders": order, "shipping": shipping}, clock="manual") as runner,
        sync_playwright() as playwright,
    ):
        place_orders(runner)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(f"{runner.serve().url}/#open=orders/order-1042", wait_until="networkidle")
        page.get_by_text("Began to fail").wait_for()
        page.screenshot(path=Path(__file__).with_name("inspector.png"))


if __name__ == "__main__":
    main()
