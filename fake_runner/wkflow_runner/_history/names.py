"""Checks of classes and ids that are arguments of the runner, and not part of a call."""

from __future__ import annotations

from collections.abc import Collection

from wkflow._core import arguments
from wkflow._core.address import check_address
from wkflow._core.call import CallError
from wkflow_runner._log import escape_for_log


def check_served(classes: Collection[str], class_name: str, id: str | None) -> None:
    """Raise `ValueError` unless the class is served, and the id, if any, is valid."""
    if arguments.text("class_name", class_name) not in classes:
        served = ", ".join(classes) or "none"
        raise ValueError(f"class {class_name!r} is not served; the classes are: {served}")
    if id is not None:
        check_names(class_name, id)


def check_class(class_name: str) -> None:
    """Raise `ValueError` if A1 is broken."""
    try:
        check_address(arguments.text("class_name", class_name), "any")
    except CallError as error:
        raise ValueError(f"{escape_for_log(class_name)}: {error.detail}") from None


def check_names(class_name: str, id: str) -> None:
    """Raise `ValueError` for the first of A1 to A4 that is broken."""
    try:
        check_address(arguments.text("class_name", class_name), arguments.text("id", id))
    except CallError as error:
        raise ValueError(f"{escape_for_log(f'{class_name}/{id}')}: {error.detail}") from None
