from wkflow._transport import Answer, AsyncTransport, CallError, Request, Transport

__all__ = ["Answer", "AsyncTransport", "CallError", "Request", "Transport"]
