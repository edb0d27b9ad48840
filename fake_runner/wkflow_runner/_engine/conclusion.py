"""Where the end of a run leaves its instance (R11, R14, R15, R16, K1)."""

from __future__ import annotations

from collections.abc import Sequence

from wkflow_runner._clock import later
from wkflow_runner._config import Config, backoff_ms
from wkflow_runner._engine.records import Position, Standing
from wkflow_runner._engine.run import Ending
from wkflow_runner._engine.values import exception_text, fitted


def conclude(
    before: Standing, ending: Ending, positions: Sequence[Position], config: Config, now: int
) -> Standing:
    if ending.how == "completed":
        return Standing("completed", later(now, config.retention_ms), output=ending.output)
    if ending.how in ("failed", "diverged"):
        return Standing("failed", later(now, config.retention_ms), error=ending.error)
    if ending.how == "waiting":
        return _waiting(positions, config, positions[-1].wake_at or now)
    if ending.how == "crashed" and ending.exception is not None:
        return _crashed(before, fitted(exception_text(ending.exception)), positions, config, now)
    return Standing("running", now)


def cancelled(config: Config, now: int) -> Standing:
    return Standing("cancelled", later(now, config.retention_ms))


def _waiting(positions: Sequence[Position], config: Config, due_at: int) -> Standing:
    last = positions[-1]
    wake_at = last.wake_at if last.state == "waiting" else due_at
    if config.stale_wake_at:
        wake_at = min([wake_at or 0, *(p.wake_at or 0 for p in positions if p.kind == "sleep")])
    waiting_for = last.name if last.kind == "event" and last.is_pending else None
    return Standing("waiting", due_at, wake_at, waiting_for)


def _crashed(
    before: Standing, exception: str, positions: Sequence[Position], config: Config, now: int
) -> Standing:
    crashes = before.crashes + 1
    retry_at = later(now, backoff_ms(config, crashes))
    if crashes >= max(3, 2 * config.max_attempts):
        error = f"the workflow's runs ended {crashes} times without it returning: {exception}"
        standing = Standing("failed", later(now, config.retention_ms), error=fitted(error))
    elif before.state == "waiting":
        standing = _waiting(positions, config, retry_at)
    else:
        standing = Standing("running", retry_at)
    return standing._replace(crashes=crashes, last_crash=exception)
