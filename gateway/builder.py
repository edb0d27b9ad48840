"""The gateway component, for the test host."""

from wkflow_runner._build import build_gateway as build

__all__ = ["build"]
