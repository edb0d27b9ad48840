"""Replays a workflow over its record (R6 to R15). It does no I/O: `seams` has all that it needs."""
