"""A built workflow's settings: its own, unless the class's env says otherwise."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import attrs

from wkflow_runner._engine.settings import Config
from wkflow_runner._engine.workflow import Workflow
from wkflow_runner._errors import BadSetting

_FIELDS = {f"WKFLOW_{name.upper()}": name for name in attrs.fields_dict(Config)}


def read_config(workflow: Workflow, get: Callable[[str], str | None]) -> Config:
    return _config(workflow, tuple(map(get, _FIELDS)))


@functools.lru_cache(maxsize=1)
def _config(workflow: Workflow, texts: tuple[str | None, ...]) -> Config:
    given: dict[str, Any] = {}
    for (variable, name), text in zip(_FIELDS.items(), texts, strict=True):
        if text := (text or "").strip():
            truth = {"true": True, "false": False}.get(text, text)
            given[name] = int(text) if text.isdecimal() else truth
            try:
                Config(**given)
            except (TypeError, ValueError):
                is_flag = isinstance(getattr(Config(), name), bool)
                wanted = "true or false" if is_flag else "a whole number in range"
                raise BadSetting(f"{variable} must be {wanted}, not {text!r}") from None
    # The workflow may work one setting out from another.
    return attrs.evolve(workflow._configure(Config(**given)), **given)
