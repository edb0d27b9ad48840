"""The replay engine (R6 to R15). It knows no SQL, HTTP or threads: see `seams`."""
