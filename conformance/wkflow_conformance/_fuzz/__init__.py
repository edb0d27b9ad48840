"""Differential fuzzing: generated cases go to every client, and all must give the same."""

from wkflow_conformance._fuzz.generators import KINDS
from wkflow_conformance._fuzz.panel import Panel

__all__ = ["KINDS", "Panel"]
