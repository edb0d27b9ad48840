"""The reference client's driver, as a component."""

import contextlib

from wkflow_conformance._python import driver


class WitWorld:
    def run(self) -> None:
        # A component's sys.stdout is unbuffered, and so drops the rest after a partial write.
        with open(1, "w", closefd=False) as buffered, contextlib.redirect_stdout(buffered):
            driver.main()
