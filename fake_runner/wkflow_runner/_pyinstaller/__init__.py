"""PyInstaller finds this folder through an entry point, so freezing a program needs no options."""

from pathlib import Path


def hook_folders() -> list[str]:
    return [str(Path(__file__).parent)]
