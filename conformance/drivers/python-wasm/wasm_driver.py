"""The reference client's driver, as a component."""

import wit_world

from wkflow_conformance._python import driver


class WitWorld(wit_world.WitWorld):
    def run(self) -> None:
        driver.main()
