"""The systems that take orders. Each is a program, started afresh for every round."""
