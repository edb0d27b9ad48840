"""A mock bank and warehouse. Each files a thing under its idempotency key, so it exists once."""

from decimal import Decimal
from typing import Annotated

from fastapi import Body, FastAPI, Header, HTTPException

Key = Annotated[str, Header(alias="Idempotency-Key")]
Field = Annotated[str, Body(embed=True)]

app = FastAPI()
charges: dict[str, str] = {}
reservations: dict[str, str] = {}
parcels: dict[str, str] = {}


@app.get("/books")
def books() -> dict[str, list[str]]:
    filed = {"charges": charges, "reservations": reservations, "parcels": parcels}
    return {name: sorted(book.values()) for name, book in filed.items() if book}


@app.delete("/books")
def clear() -> None:
    for book in (charges, reservations, parcels):
        book.clear()


@app.post("/bank/charges")
def charge(key: Key, card: Field, amount: Field) -> str:
    if card == "expired":
        raise HTTPException(402, "the card was declined")
    charges[key] = amount
    return key


@app.delete("/bank/charges/{id}")
def refund(id: str) -> None:
    charges.pop(id, None)


@app.get("/bank/takings")
def takings() -> Decimal:
    return sum(map(Decimal, charges.values()), Decimal())


@app.post("/warehouse/reservations")
def reserve(key: Key, item: Field) -> str:
    reservations[key] = item
    return key


@app.delete("/warehouse/reservations/{id}")
def release(id: str) -> None:
    reservations.pop(id, None)


@app.post("/warehouse/parcels")
def send(key: Key, address: Field) -> str:
    if address == "the Moon":
        raise HTTPException(422, "no courier goes there")
    parcels[key] = address
    return key
