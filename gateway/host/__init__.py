"""A stand-in for a WasmKeep host, to run the gateway component in tests and rehearsals."""
