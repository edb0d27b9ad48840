"""Progress on standard error: a bar on a terminal, and a line for each stage elsewhere."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn


@contextlib.contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Gives the function to call as each of ``total`` things is done."""
    console = Console(stderr=True, markup=False, highlight=False)
    if not console.is_interactive:
        console.print(f"{label} ...", soft_wrap=True)
        yield lambda: None
        return
    text = TextColumn("{task.description}", markup=False)
    columns = text, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, redirect_stdout=False) as bar:
        # Until the first thing is done there is a build to wait for, of unknown length.
        task = bar.add_task(f"{label + ': preparing':<32}", total=None)
        yield lambda: bar.update(task, description=f"{label:<32}", total=total, advance=1)
