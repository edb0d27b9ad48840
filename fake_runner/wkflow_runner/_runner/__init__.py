"""The runner: a store, a host and classes, put together."""
