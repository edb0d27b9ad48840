"""The conformance suite. Its interface is the command ``wkflow-conformance``."""
