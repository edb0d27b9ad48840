"""Where the fake runner keeps instances: in memory, or in an SQLite file."""
