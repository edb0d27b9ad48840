"""An order's fate, seen through the web API and in the partners' books."""

from datetime import timedelta
from decimal import Decimal

from httpx import Client

from partners import charges, parcels, reservations
from wkflow_runner import Runner

ORDER = {"items": ["lamp", "bulb"], "price": "19.90", "card": "visa", "address": "1 High Street"}


def place_and_pay(shop: Client, runner: Runner, **changes: str) -> None:
    shop.put("/orders/o-1", json=ORDER | changes).raise_for_status()
    assert runner.run_until_blocked("orders", "o-1").waiting_for == ["approved", "rejected"]
    assert sorted(reservations.values()) == ["bulb", "lamp"]
    assert list(charges.values()) == [Decimal("19.90")]


def assert_undone(shop: Client, runner: Runner, state: str, why: str = "") -> None:
    runner.run_until_blocked("orders", "o-1")
    order = shop.get("/orders/o-1").json()
    assert order["state"] == state
    assert why in (order["error"] or "")
    assert (reservations, charges, parcels) == ({}, {}, {})


def test_an_approved_order_is_shipped(shop: Client, runner: Runner) -> None:
    place_and_pay(shop, runner)
    shop.post("/orders/o-1/approved")
    runner.run_until_blocked("orders", "o-1")

    receipt = shop.get("/orders/o-1").json()["receipt"]
    assert charges == {receipt["payment"]["id"]: Decimal("19.90")}
    assert parcels == {receipt["parcel"]: "1 High Street"}


def test_a_rejected_order_is_refunded(shop: Client, runner: Runner) -> None:
    place_and_pay(shop, runner)
    shop.post("/orders/o-1/rejected")
    assert_undone(shop, runner, "failed", "it was rejected")


def test_an_order_waits_one_day_for_approval(shop: Client, runner: Runner) -> None:
    place_and_pay(shop, runner)
    runner.advance(timedelta(days=1))
    assert_undone(shop, runner, "failed", "nobody approved it in time")
    assert shop.post("/orders/o-1/approved").status_code == 409


def test_a_declined_card_is_tried_once(shop: Client, runner: Runner) -> None:
    shop.put("/orders/o-1", json=ORDER | {"card": "expired"})
    assert_undone(shop, runner, "failed", "after 1 attempt: the card was declined")


def test_a_cancel_after_the_charge_refunds_it(shop: Client, runner: Runner) -> None:
    place_and_pay(shop, runner)
    shop.delete("/orders/o-1")
    assert_undone(shop, runner, "cancelled")


def test_a_failed_shipment_undoes_the_order(shop: Client, runner: Runner) -> None:
    place_and_pay(shop, runner, address="the Moon")
    shop.post("/orders/o-1/approved")
    assert_undone(shop, runner, "failed", "no courier goes there")
