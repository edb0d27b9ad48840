"""A record in SQL: one schema, one mapping to its rows, one reader and one store.

A runner's file, a built component, a keeper and the tools that look into them all use these.
"""
