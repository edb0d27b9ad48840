"""Where the end of a run leaves its instance (R8, R11, R14, R15, R16, K1)."""

from __future__ import annotations

from collections.abc import Sequence

from wkflow_runner._engine.errors import (
    error_text,
    exception_text,
    joined,
    origin_of,
    truncate_utf8,
)
from wkflow_runner._engine.records import HELD, Crash, Ending, Position, Standing
from wkflow_runner._engine.settings import Config, backoff_ms
from wkflow_runner._engine.times import later

_TRIES_FOR_EACH_DOUBLING = 10
_DAY_MS = 86_400_000


def conclude(
    before: Standing, ending: Ending, positions: Sequence[Position], config: Config, now: int
) -> Standing:
    standing = _after(before, ending, positions, config, now)
    if ending.cause is not None:
        cause = Crash(now, error_text(ending.cause), *origin_of(ending.cause))
        return standing._replace(cause=cause)
    return standing


def _after(
    before: Standing, ending: Ending, positions: Sequence[Position], config: Config, now: int
) -> Standing:
    how, pending = ending.how, ending.pending
    if how == "completed":
        return Standing("completed", later(now, config.retention_ms), output=ending.output)
    if ending.must_undo:
        return Standing("running", now, undoing=ending.error)
    if ending.is_fault and config.hold:
        return held(before, ending, config, now)
    if how in ("failed", "faulty", "undone"):
        # After a cancel, nothing else would tell of a failure, such as that of a clean-up.
        untold = error_text(ending.cause) if ending.cause and before.undoing == "" else None
        return _ended(before, joined(untold, ending.error), config, now)
    if ending.exception is not None:
        exception = exception_text(ending.exception)
        return crashed(before, exception, ending.retry_at, positions, config, now)
    if pending is None:
        standing = Standing("running", now)
    elif how == "interrupted":
        return unchanged(before, pending.wake_at or now, positions, config)
    else:
        standing = _waiting(pending, positions, config, pending.wake_at or now)
    return standing if before.undoing is None else _still_undoing(before, standing)


def held(before: Standing, ending: Ending, config: Config, now: int) -> Standing:
    """The pause is the usual backoff at first, and then grows slowly, up to a day."""
    tries = before.crashes + 1
    exception = None if ending.exception is None else exception_text(ending.exception)
    reason = ending.error or f"the workflow raised {exception}"
    pause, doublings = backoff_ms(config, tries), max(tries // _TRIES_FOR_EACH_DOUBLING - 1, 0)
    retry_at = later(now, max(pause, min(pause << min(doublings, 32), _DAY_MS)))
    is_cancelled = before.state == "cancelled"
    return Standing(
        "cancelled" if is_cancelled else "waiting",
        retry_at,
        None if is_cancelled else retry_at,
        crashes=tries,
        last_crash=exception,
        error=truncate_utf8(HELD + reason),
        retry_at=retry_at,
        undoing=before.undoing,
    )


def unchanged(
    before: Standing, retry_at: int, positions: Sequence[Position], config: Config
) -> Standing:
    """After a run that never returned: the state stays, and the rest follows from the record."""
    standing = Standing(before.state, retry_at)
    if before.state == "waiting":
        pending = positions[-1] if positions and positions[-1].is_pending else None
        standing = _waiting(pending, positions, config, retry_at)
    return standing._replace(
        crashes=before.crashes,
        last_crash=before.last_crash,
        retry_at=retry_at,
        undoing=before.undoing,
    )


def crashed(
    before: Standing,
    exception: str,
    retry_at: int | None,
    positions: Sequence[Position],
    config: Config,
    now: int,
) -> Standing:
    crashes = before.crashes + 1
    retry_at = later(now, backoff_ms(config, crashes)) if retry_at is None else max(retry_at, now)
    standing = unchanged(before, retry_at, positions, config)
    return standing._replace(crashes=crashes, last_crash=exception)


def has_crashed_too_often(standing: Standing, config: Config) -> bool:
    return not config.hold and standing.crashes >= max(3, 2 * config.max_attempts)


def given_up(before: Standing, config: Config, now: int) -> Standing:
    error = (
        f"the workflow's runs ended {before.crashes} times without it returning: "
        f"{before.last_crash}"
    )
    standing = _ended(before, error, config, now)
    return standing._replace(crashes=before.crashes, last_crash=before.last_crash)


def _ended(before: Standing, error: str | None, config: Config, now: int) -> Standing:
    state = "cancelled" if before.state == "cancelled" else "failed"
    error = joined(before.undoing, error)
    cause = Crash(now, error) if state == "failed" else None
    return Standing(state, later(now, config.retention_ms), error=error or None, cause=cause)


def _still_undoing(before: Standing, after: Standing) -> Standing:
    if before.state == "cancelled":
        after = Standing("cancelled", after.due_at, retry_at=after.retry_at)
    return after._replace(undoing=before.undoing)


def _waiting(
    pending: Position | None, positions: Sequence[Position], config: Config, due_at: int
) -> Standing:
    wake_at = None
    if pending is not None:
        wake_at = pending.wake_at if pending.state == "waiting" else due_at
    if config.stale_wake_at:
        sleeps = (position.wake_at for position in positions if position.kind == "sleep")
        wake_at = min((moment for moment in (wake_at, *sleeps) if moment is not None), default=None)
    if pending is None:
        return Standing("waiting", due_at, wake_at)
    return Standing(
        "waiting",
        due_at,
        wake_at,
        waiting_for=pending.name if pending.kind in ("event", "any") else None,
        retry_at=due_at if pending.attempts else None,
        waiting_for_children=pending.kind == "join",
    )
