"""Where the end of a run leaves its instance (R8, R11, R14, R15, R16, K1)."""

from __future__ import annotations

from collections.abc import Sequence

from wkflow_runner._engine.errors import exception_text, truncate_utf8
from wkflow_runner._engine.records import Ending, Position, Standing
from wkflow_runner._engine.settings import Config, backoff_ms
from wkflow_runner._engine.times import later


def conclude(
    before: Standing, ending: Ending, positions: Sequence[Position], config: Config, now: int
) -> Standing:
    how, pending = ending.how, ending.pending
    if how == "completed":
        return Standing("completed", later(now, config.retention_ms), output=ending.output)
    if ending.must_undo:
        return Standing("running", now, undoing=ending.error)
    if how in ("failed", "diverged"):
        return _ended(before, ending.error or "", config, now)
    if how == "undone":
        return _ended(before, truncate_utf8(f"{before.undoing}{ending.error}"), config, now)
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


def cancelled(must_undo: bool, config: Config, now: int) -> Standing:
    if must_undo:
        return Standing("cancelled", now, undoing="")
    return Standing("cancelled", later(now, config.retention_ms))


def unchanged(
    before: Standing, retry_at: int, positions: Sequence[Position], config: Config
) -> Standing:
    """After a run that never returned: the state stays, and the rest follows from the record."""
    standing = Standing(before.state, retry_at)
    if before.state == "waiting":
        last = positions[-1]
        standing = _waiting(last if last.is_pending else None, positions, config, retry_at)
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
    return standing.crashes >= max(3, 2 * config.max_attempts)


def given_up(before: Standing, config: Config, now: int) -> Standing:
    error = (
        f"the workflow's runs ended {before.crashes} times without it returning: "
        f"{before.last_crash}"
    )
    standing = _ended(before, truncate_utf8(error), config, now)
    return standing._replace(crashes=before.crashes, last_crash=before.last_crash)


def _ended(before: Standing, error: str, config: Config, now: int) -> Standing:
    if before.state == "cancelled":
        return cancelled(False, config, now)
    return Standing("failed", later(now, config.retention_ms), error=error)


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
