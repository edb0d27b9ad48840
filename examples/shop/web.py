"""The shop's web API. It keeps no state: each order is an instance of the class `orders`."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any, Literal

from fastapi import Depends, FastAPI, Header, Request
from fastapi.responses import JSONResponse

import wkflow
from saga import Order

NIGHTLY = {"cron": "0 2 * * *", "zone": "Europe/Lisbon", "class": "reports"}


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with wkflow.AsyncClient("schedules") as schedules:  # A client calls WKFLOW_URL.
        await schedules.start("nightly", NIGHTLY)  # Once it exists, this changes nothing.
    async with wkflow.AsyncClient("orders") as app.state.orders:
        yield


app = FastAPI(lifespan=lifespan)
Orders = Annotated[wkflow.AsyncClient, Depends(lambda: app.state.orders)]
Key = Annotated[str, Header(alias="Idempotency-Key", min_length=1, max_length=128)]
Decision = Literal["approved", "rejected"]


@app.put("/orders/{id}", status_code=202)
async def place(id: str, order: Order, orders: Orders) -> None:
    """The customer's browser picks the id, so a second click starts no second order."""
    await orders.start(id, order)


@app.get("/orders/{id}")
async def show(id: str, orders: Orders) -> dict[str, Any]:
    status = await orders.status(id)
    receipt = json.loads(status.output) if status.output else None
    progress = await orders.progress(id, returns=str)
    return {"state": status.state, "progress": progress, "receipt": receipt, "error": status.error}


@app.post("/orders/{id}/{decision}", status_code=202)
async def decide(id: str, decision: Decision, key: Key, orders: Orders) -> None:
    """A webhook. Its sender may deliver it twice, and by the key it counts once."""
    await orders.send_event(id, decision, key=key)


@app.delete("/orders/{id}", status_code=202)
async def cancel(id: str, orders: Orders) -> None:
    await orders.cancel(id)


@app.exception_handler(wkflow.WorkflowError)
async def explain(request: Request, error: wkflow.WorkflowError) -> JSONResponse:
    status_code = {"unknown": 404, "finished": 409}.get(error.kind, 503)
    return JSONResponse({"detail": str(error)}, status_code)
