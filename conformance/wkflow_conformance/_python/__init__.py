"""The drivers and mutants of the reference client, which ship with the suite."""
