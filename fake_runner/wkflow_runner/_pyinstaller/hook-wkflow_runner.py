"""What a frozen runner needs that PyInstaller cannot find by following import statements."""

from PyInstaller.utils.hooks import collect_data_files, copy_metadata

# The inspector's files, and the version that `--version` shows.
datas = collect_data_files("wkflow_runner") + copy_metadata("wkflow")

# The package imports these by name, when they are first used.
hiddenimports = ["wkflow_runner._exports", "wkflow_runner._http"]
