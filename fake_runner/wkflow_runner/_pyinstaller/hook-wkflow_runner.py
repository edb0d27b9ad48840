"""What a frozen runner needs that PyInstaller cannot find by following import statements.

It does find the modules that the package loads on first use, from the imports for type checkers.
"""

from importlib.util import find_spec

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, copy_metadata

# The inspector's files, and the version that `--version` shows.
datas = collect_data_files("wkflow_runner._http") + copy_metadata("wkflow")

# wasmtime opens its library by its path, and has no hook of its own.
if find_spec("wasmtime"):
    binaries = collect_dynamic_libs("wasmtime", search_patterns=["*.so", "*.dylib", "*.dll"])

# Only the plugin imports it, and that is loaded only by pytest itself.
excludedimports = ["pytest"]
