"""How the benchmarks take a time, and read memory."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np


def best(
    *works: Callable[[], object], rounds: int = 5, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """The least time of each piece of work, run in turns."""
    times = np.zeros((rounds, len(works)))
    for turn, i in np.ndindex(times.shape):
        began = clock()
        works[i]()
        times[turn, i] = clock() - began
    return times.min(axis=0).tolist()


def megabytes(field: str) -> float:
    """Linux's own count of this process's memory: VmRSS now, or VmHWM at its peak."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6
