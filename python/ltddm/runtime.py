"""Threads and progress for long work."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from numbers import Integral
from typing import Any

from ltddm.errors import BadType, BadValue

QUIET_SECONDS = 1.0


def threads(n_jobs: int) -> int:
    """The number of threads that `n_jobs` asks for: -1 means one for each core."""
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral):
        raise BadType(f"n_jobs must be a whole number, not {n_jobs!r}")
    if n_jobs == -1:
        return os.cpu_count() or 1
    if not 1 <= n_jobs <= 1024:
        raise BadValue(f"n_jobs must be from 1 to 1024, or -1 for every core, not {n_jobs}")
    return int(n_jobs)


@contextmanager
def progress(description: str) -> Iterator[Callable[[float], None]]:
    """Give a function that takes the share done. Slow work shows a bar on a terminal's stderr."""
    began = time.monotonic()
    bar: Any = None

    def report(share: float) -> None:
        nonlocal bar
        if bar is None:
            if time.monotonic() - began < QUIET_SECONDS:
                return
            from rich.console import Console
            from rich.progress import Progress

            console = Console(stderr=True)
            shown = console.is_terminal or console.is_jupyter
            bar = Progress(
                console=console, transient=True, disable=not shown, redirect_stdout=False
            )
            bar.add_task(description, total=1)
            if shown:
                stack.enter_context(bar)
        bar.update(bar.task_ids[0], completed=share)

    with ExitStack() as stack:
        yield report
