"""The shop's workflows: an order goes through whole, or is undone."""

from datetime import timedelta
from decimal import Decimal

import httpx
from pydantic import BaseModel, Field

from wkflow_runner import Fail, Retry, Run, current


class Order(BaseModel):
    items: list[str] = Field(min_length=1)
    price: Decimal = Field(gt=0)
    card: str
    address: str


class Payment(BaseModel):
    id: str
    amount: Decimal


class Receipt(BaseModel):
    payment: Payment
    parcel: str


class Refused(Exception):
    """A partner said no, and asking again would not help."""


def ask(method: str, path: str, **fields: str) -> str:
    """Call the bank or the warehouse. With the key, a repeated attempt has no second effect."""
    url, headers = f"{current.env('PARTNERS_URL')}{path}", {"Idempotency-Key": current.key()}
    response = httpx.request(method, url, headers=headers, json=fields)
    if response.is_client_error:
        raise Refused(response.json()["detail"])
    return str(response.raise_for_status().json())


def reserve(item: str) -> str:
    return ask("POST", "/warehouse/reservations", item=item)


def release(reservation: str) -> None:
    ask("DELETE", f"/warehouse/reservations/{reservation}")


def charge(order: Order) -> Payment:
    id = ask("POST", "/bank/charges", card=order.card, amount=str(order.price))
    return Payment(id=id, amount=order.price)


def refund(payment: Payment) -> None:
    ask("DELETE", f"/bank/charges/{payment.id}")


def send(order: Order) -> str:
    return ask("POST", "/warehouse/parcels", address=order.address)


RETRY = Retry(attempts=3, never=[Refused])


def fulfil(wf: Run, order: Order) -> Receipt:
    wf.map("reserve", reserve, order.items, retry=RETRY, undo=release)
    payment = wf.step("charge", lambda: charge(order), returns=Payment, retry=RETRY, undo=refund)

    wf.set_progress("paid")
    decision = wf.wait_any(["approved", "rejected"], timeout=timedelta(days=1))
    if decision is None:
        raise Fail("nobody approved it in time")
    if decision.name == "rejected":
        raise Fail("it was rejected")

    wf.set_progress("approved")
    shipment = wf.child("shipping", order)
    return Receipt(payment=payment, parcel=shipment.result(returns=str))


def ship(wf: Run, order: Order) -> str:
    wf.sleep("packing", timedelta(seconds=2))
    return wf.step("send", lambda: send(order), retry=RETRY)


def report(wf: Run, input: bytes) -> str:
    return wf.step("add up", lambda: ask("GET", "/bank/takings"))
