"""An order's fate, seen through the web API and in the partners' books."""

import time
from collections.abc import Callable
from datetime import timedelta
from uuid import uuid4

from httpx import Client

import wkflow
from wkflow_runner import Runner

ORDER = {"items": ["lamp", "bulb"], "price": "19.90", "card": "visa", "address": "1 High Street"}
PAID = {"reservations": ["bulb", "lamp"], "charges": ["19.90"]}


def wait_until(condition: Callable[[], object]) -> None:
    """On the fake runner it holds at once. A served shop needs real time."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def place(shop: Client, **changes: str) -> str:
    order = f"/orders/{uuid4()}"
    shop.put(order, json=ORDER | changes).raise_for_status()
    return order


def place_and_pay(shop: Client, books: Client, **changes: str) -> str:
    order = place(shop, **changes)
    wait_until(lambda: shop.get(order).json()["progress"] == "paid")
    assert books.get("/books").json() == PAID
    return order


def decide(shop: Client, order: str, decision: str, key: str = "delivery-1") -> int:
    return shop.post(f"{order}/{decision}", headers={"Idempotency-Key": key}).status_code


def assert_undone(shop: Client, books: Client, order: str, state: str, why: str = "") -> None:
    wait_until(lambda: shop.get(order).json()["state"] == state and not books.get("/books").json())
    assert why in (shop.get(order).json()["error"] or "")


def test_an_order_approved_twice_is_shipped_once(shop: Client, books: Client) -> None:
    order = place_and_pay(shop, books)
    decide(shop, order, "approved")
    wait_until(lambda: shop.get(order).json()["state"] == "completed")

    assert decide(shop, order, "approved") == 202
    assert decide(shop, order, "rejected", key="delivery-2") == 409
    shown = shop.get(order).json()
    assert (shown["progress"], shown["receipt"]["payment"]["amount"]) == ("approved", "19.90")
    assert books.get("/books").json() == PAID | {"parcels": ["1 High Street"]}


def test_a_rejected_order_is_refunded(shop: Client, books: Client) -> None:
    order = place_and_pay(shop, books)
    decide(shop, order, "rejected")
    assert_undone(shop, books, order, "failed", "it was rejected")


def test_a_declined_card_is_tried_once(shop: Client, books: Client) -> None:
    order = place(shop, card="expired")
    assert_undone(shop, books, order, "failed", "after 1 attempt: the card was declined")


def test_a_cancel_after_the_charge_refunds_it(shop: Client, books: Client) -> None:
    order = place_and_pay(shop, books)
    shop.delete(order)
    assert_undone(shop, books, order, "cancelled")


def test_a_failed_shipment_undoes_the_order(shop: Client, books: Client) -> None:
    order = place_and_pay(shop, books, address="the Moon")
    decide(shop, order, "approved")
    assert_undone(shop, books, order, "failed", "no courier goes there")


def test_the_shop_schedules_its_report(shop: Client) -> None:
    shop.get("/docs")  # It has started once it answers.
    with wkflow.Client("schedules") as schedules:
        wait_until(lambda: b"T02:00:00" in (schedules.progress("nightly") or b""))


def test_an_order_waits_one_day(shop: Client, books: Client, runner: Runner) -> None:
    order = place_and_pay(shop, books)
    runner.advance(timedelta(days=1))
    assert_undone(shop, books, order, "failed", "nobody approved it in time")


def test_the_takings_are_reported_at_night(shop: Client, books: Client, runner: Runner) -> None:
    place_and_pay(shop, books)
    runner.advance(timedelta(hours=3))
    assert runner.client("reports").result("nightly-2026-01-01T02:00:00Z") == b"19.90"
