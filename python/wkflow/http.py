"""The HTTP transports, for sharing between clients or for wrapping. This module imports httpx."""

from wkflow._transports.http import AsyncHTTPTransport, HTTPTransport

__all__ = ["AsyncHTTPTransport", "HTTPTransport"]
