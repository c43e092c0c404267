"""How the benchmarks take a time, and read memory."""

import ctypes
import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd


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


def gain(before: Callable[[], object], after: Callable[[], object], rounds: int = 9) -> float:
    """The median ratio of times taken back to back, since a shared core's pace comes and goes."""
    return float(np.median([np.divide(*best(before, after, rounds=1)) for _ in range(rounds)]))


def megabytes(field: str) -> float:
    """Linux's own count of this process's memory: VmRSS now, or VmHWM at its peak."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def cost(work: Callable[[], object], rounds: int = 3) -> pd.Series:
    """The least CPU and elapsed seconds, and megabytes of memory. Call it by way of `apart`."""
    ctypes.CDLL(None).malloc_trim(0)  # or memory that making the data freed would hide some use
    before, elapsed = megabytes("VmRSS"), []
    Path("/proc/self/clear_refs").write_text("5")  # restarts the count of the peak
    cpu = best(lambda: elapsed.extend(best(work, rounds=1)), rounds=rounds, clock=time.process_time)
    peak = megabytes("VmHWM")
    return pd.Series(
        {"time": cpu[0], "elapsed": min(elapsed), "memory": peak - before, "peak memory": peak}
    )


def apart(function: Callable[..., Any], *arguments: object, **environment: str) -> Any:
    """Call a function in a fresh process, where no other work has left threads or memory."""
    fresh = multiprocessing.get_context("spawn")
    with patch.dict(os.environ, environment), ProcessPoolExecutor(1, fresh) as process:
        return process.submit(function, *arguments).result()
