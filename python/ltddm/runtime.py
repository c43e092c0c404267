"""Threads, progress and memory for long work."""

import gc
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from ltddm.errors import whole

MOST_THREADS = 1024
QUIET_SECONDS = 1.0

Report = Callable[[float], None]  # takes the share of the work that is done


def threads(n_jobs: int) -> int:
    """The number of threads that `n_jobs` asks for: -1 means one for each core."""
    if n_jobs == -1:
        return os.cpu_count() or 1
    return whole(n_jobs, "n_jobs", 1, MOST_THREADS, "-1 for every core, or ")


@contextmanager
def uncollected() -> Iterator[None]:
    """For making many objects that hold no cycles, which the collector would keep searching."""
    collects = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collects:
            gc.enable()


@contextmanager
def progress(description: str) -> Iterator[Report]:
    """Give a function to report to. Slow work shows a bar on a terminal's stderr."""
    began, show = time.monotonic(), None

    def report(share: float) -> None:
        nonlocal show
        if time.monotonic() - began > QUIET_SECONDS:
            show = show or _bar(description, stack)
            show(share)

    with ExitStack() as stack:
        yield report


def _bar(description: str, stack: ExitStack) -> Report:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, redirect_stdout=False)
    task = bar.add_task(description, total=1)
    if console.is_terminal or console.is_jupyter:
        stack.enter_context(bar)
    return lambda share: bar.update(task, completed=share)
