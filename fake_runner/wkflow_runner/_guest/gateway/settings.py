"""The gateway's settings. None has a default, so a forgotten one opens nothing."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from wkflow import CallError
from wkflow._core.address import check_address
from wkflow_runner._errors import BadSetting

TOKEN = "WKFLOW_TOKEN"
ADMIN_TOKEN = "WKFLOW_ADMIN_TOKEN"
CLASSES = "WKFLOW_CLASSES"

# A value that came from a file may bring its line end and its byte-order mark.
_PADDING = " \t\n\v\f\r\ufeff"


@dataclass(frozen=True, slots=True)
class Settings:
    token: str = field(repr=False)
    admin_token: str = field(repr=False)
    """Empty if there is none."""
    classes: frozenset[str]


def read_settings(get: Callable[[str], str | None]) -> Settings:
    """Anyone may be shown the message of its `BadSetting`, so that never repeats a value."""
    token = (get(TOKEN) or "").strip(_PADDING)
    admin_token = (get(ADMIN_TOKEN) or "").strip(_PADDING)
    classes = (get(CLASSES) or "").strip(_PADDING).replace(",", " ").split()

    if unset := [name for name, value in ((TOKEN, token), (CLASSES, classes)) if not value]:
        raise BadSetting(f"set {' and '.join(unset)} for the front")
    for name, value in ((TOKEN, token), (ADMIN_TOKEN, admin_token)):
        if not re.fullmatch(r"[!-~]*", value):
            raise BadSetting(f"{name} must be visible ASCII, with no spaces")
    if admin_token == token:
        raise BadSetting(f"{ADMIN_TOKEN} must differ from {TOKEN}")
    for number, class_name in enumerate(classes, 1):
        try:
            check_address(class_name, "any")
        except CallError as error:
            raise BadSetting(f"entry {number} of {CLASSES}: {error.detail}") from None
    return Settings(token, admin_token, frozenset(classes))
