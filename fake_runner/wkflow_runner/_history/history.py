"""All that is recorded about an instance."""

from __future__ import annotations

from typing import Any

from wkflow_runner._history import export, text
from wkflow_runner._history.records import Contents


class History(Contents):
    """All that is recorded about an instance."""

    __slots__ = ()

    @property
    def id(self) -> str:
        return self.instance.id

    @property
    def run_id(self) -> str:
        return self.instance.run_id

    def to_json(self) -> dict[str, Any]:
        """The versioned export format, ready for ``json.dump``."""
        return export.to_json(self)

    @staticmethod
    def from_json(document: object) -> History:
        """Read what `to_json` gave, in this or any earlier release. Raises `HistoryError`."""
        return export.from_json(document, History)

    def describe(self) -> str:
        """Lines for people, safe to print on a terminal."""
        return text.describe(self)
