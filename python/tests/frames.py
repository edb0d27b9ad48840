"""Status frames, written from the protocol and not with the project's own encoder."""

import struct


def field(data):
    return struct.pack(">I", len(data)) + data


def frame(state=b"running", wake_at=0, names=b"", has_output=0, output=b"", error=b"", positions=0):
    return (
        field(state)
        + struct.pack(">Q", wake_at)
        + field(names)
        + struct.pack(">Q", has_output)
        + field(output)
        + field(error)
        + struct.pack(">Q", positions)
    )
