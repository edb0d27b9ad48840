"""`wkflow`, under the name that programs written for WasmKeep's own client import.

There is no ``wasmkeep/__init__.py`` here, because WasmKeep's actor SDK owns that file. Beside that
SDK, Python prefers this package to its ``workflow.py``, and neither overwrites the other.

PYTEST_DONT_REWRITE, as for `wkflow`.
"""

from wkflow import *  # noqa: F403
from wkflow import __all__ as __all__
