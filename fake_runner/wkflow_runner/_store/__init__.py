"""Instances in SQLite, in memory or in a file."""
