"""Transports: the only part of the client that does I/O."""
