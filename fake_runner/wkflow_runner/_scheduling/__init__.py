"""When, and on which thread, calls and runs happen."""
