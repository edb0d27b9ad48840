"""Mocks, stubs, strict mode, replay checks and the fixture."""
