"""All the components of one runner. wasmtime is imported when the first one is added."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from wkflow._core.call import Message, Response
from wkflow_runner._history.catalog import Catalog
from wkflow_runner._host.host import Host
from wkflow_runner._wasm.component import Component, ComponentError
from wkflow_runner._wasm.outbound import Outbound

if TYPE_CHECKING:
    from wkflow_runner._wasm.actor_class import ComponentClass
    from wkflow_runner._wasm.calls import Call
    from wkflow_runner._wasm.listing import ComponentListing
    from wkflow_runner._wasm.residence import Residence


class Components:
    """With ``db``, the runner's file, actors are kept in a folder beside it."""

    def __init__(
        self, host: Host, catalog: Catalog, outbound: Outbound, db: str | os.PathLike[str] | None
    ) -> None:
        self.outbound = outbound
        self.classes: dict[str, ComponentClass] = {}
        self.listing: ComponentListing | None = None
        self._host, self._catalog = host, catalog
        self._folder = None if db is None or db == ":memory:" else folder_beside(db)
        self._residence: Residence | None = None
        if self._folder and self._folder.exists():  # Its instances are listed, served or not.
            from wkflow_runner._wasm.listing import ComponentListing

            self._list(ComponentListing.of_folder(self._folder))

    def add(self, name: str, component: Component, env: Mapping[str, str]) -> None:
        """Add a class, or replace one. ``env`` goes before the component's own."""
        prepare(component)
        from wkflow_runner._wasm.actor_class import ComponentClass
        from wkflow_runner._wasm.listing import ComponentListing
        from wkflow_runner._wasm.residence import Residence

        if self._residence is None:
            self._residence = residence = Residence(self._folder, self._host.now)
            self._list(ComponentListing(residence.index, residence.reading))
        component = attrs.evolve(component, env={**component.env, **env})
        actors = ComponentClass(name, component, self._host, self._residence, self.outbound)
        self.classes[name] = actors
        self._host.add_class(name, actors)

    def front(self, component: Component, call: Call) -> Callable[[Message], Response]:
        prepare(component, is_front=True)
        from wkflow_runner._wasm.front import Front

        return Front(component, self._host, call, self.outbound).handle

    def close(self) -> None:
        if self._residence:
            self._residence.close()
        elif self.listing:
            self.listing.index.close()

    def _list(self, listing: ComponentListing | None) -> None:
        if self.listing:
            self._catalog._listings.remove(self.listing)
            self.listing.index.close()
        self.listing = listing
        if listing:
            self._catalog._listings.append(listing)


def prepare(component: Component, *, is_front: bool = False) -> None:
    """Compile it, or raise `ComponentError`. Serving it afterwards takes no time."""
    try:
        from wkflow_runner._wasm.program import Program, load
    except ModuleNotFoundError as missing:
        raise ComponentError(
            f'components need {missing.name}, from the "wasm" extra: pip install "wkflow[wasm]"'
        ) from None
    load(component.path, Program.check_front if is_front else Program.check_actor)


def folder_beside(db: str | os.PathLike[str]) -> Path:
    return Path(f"{Path(db).resolve()}-actors")
