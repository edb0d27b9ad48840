"""The shop's web API. It keeps no state: each order is an instance of the class `orders`."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any, Literal

from fastapi import Depends, FastAPI, Request
from fastapi.responses import JSONResponse
from pydantic import TypeAdapter

import wkflow
from saga import Order


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with wkflow.AsyncClient("orders") as app.state.orders:  # It calls WKFLOW_URL.
        yield


app = FastAPI(lifespan=lifespan)
Orders = Annotated[wkflow.AsyncClient, Depends(lambda: app.state.orders)]


@app.put("/orders/{id}", status_code=202)
async def place(id: str, order: Order, orders: Orders) -> None:
    """The customer's browser picks the id, so a second click starts no second order."""
    await orders.start(id, TypeAdapter(Order).dump_json(order))


@app.get("/orders/{id}")
async def show(id: str, orders: Orders) -> dict[str, Any]:
    status = await orders.status(id)
    receipt = json.loads(status.output) if status.output else None
    return {"state": status.state, "receipt": receipt, "error": status.error}


@app.post("/orders/{id}/{decision}", status_code=202)
async def decide(id: str, decision: Literal["approved", "rejected"], orders: Orders) -> None:
    await orders.send_event(id, decision)


@app.delete("/orders/{id}", status_code=202)
async def cancel(id: str, orders: Orders) -> None:
    await orders.cancel(id)


@app.exception_handler(wkflow.WorkflowError)
async def explain(request: Request, error: wkflow.WorkflowError) -> JSONResponse:
    status_code = {"unknown": 404, "finished": 409}.get(error.kind, 503)
    return JSONResponse({"detail": str(error)}, status_code)
