"""The test kit: the runner on this machine, mocks, stubs, strict mode and replay checks."""
