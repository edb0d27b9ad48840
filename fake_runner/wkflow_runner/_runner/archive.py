"""A runner's database, for looking into."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from wkflow_runner._history.catalog import Catalog
from wkflow_runner._store.file_listing import FileListing
from wkflow_runner._store.opening import open_to_read
from wkflow_runner._wasm.components import folder_beside
from wkflow_runner._wasm.listing import ComponentListing

if TYPE_CHECKING:
    from typing_extensions import Self


class Archive(Catalog):
    """A runner's database file, opened only to read. A runner may be using it meanwhile."""

    def __init__(self, db: str | os.PathLike[str]) -> None:
        self._database = open_to_read(db)
        try:
            self._actors = ComponentListing.of_folder(folder_beside(db))
        except BaseException:
            self._database.close()
            raise
        super().__init__(FileListing(self._database), *filter(None, [self._actors]))

    def close(self) -> None:
        self._database.close()
        if self._actors:
            self._actors.index.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()
