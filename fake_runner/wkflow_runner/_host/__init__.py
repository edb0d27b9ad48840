"""Serves actors of any kind: the clock, one turn at a time, alarms and calls.

It knows no workflow. `actors` has all that it asks of a class.
"""
