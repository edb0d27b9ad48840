"""The HTTP transports, for sharing between clients or for wrapping. It imports httpcore."""

from wkflow._transports.http import AsyncHTTPTransport, HTTPTransport

__all__ = ["AsyncHTTPTransport", "HTTPTransport"]
