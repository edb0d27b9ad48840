"""The conformance driver of the C client, which it reaches through the cffi binding."""

import wkflow_c
from wkflow_conformance._python.driver import Blocking, serve


class ThroughC(Blocking):
    client_type = wkflow_c.Client
    features = (*Blocking.features, "raw", "short-messages")

    def name(self, hex: str) -> bytes:
        return bytes.fromhex(hex)


if __name__ == "__main__":
    serve(ThroughC())
