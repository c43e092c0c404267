"""Time and memory to read a CSV, beside pandas, and the lines a second of a live log's backlog.

pandas only parses the cells and the times; ltddm also finds the columns and the step, checks
every row and builds the streams. Each reading is a process of its own, and the best counts.
Both use every core, so run this on an idle machine.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ltddm import read, read_trials
from ltddm.io import LineReader

DAY_FIRST = "%d/%m/%Y %H:%M:%S"
TRIALS, TRIAL_ROWS = 20_000, 5
SHAPES: dict[str, dict[str, Any]] = {  # what pandas must be told
    "stream and seconds": {},
    "ISO time, stream and state": {"parse_dates": ["time"]},
    "day-first time and watts": {"parse_dates": ["time"], "date_format": DAY_FIRST},
    "short trials": {},
}
LINES = {
    "stream and seconds": "job{job},{seconds}",
    "ISO time, stream and state": "{time:%FT%T}Z,job{job},{state}",
    "JSON": '{{"stream": "job{job}", "time": "{time:%FT%T}"}}',
    "timestamp and message": "{time:%F %T},123 INFO job{job} finished",
    "syslog": "{time:%b %e %T} host job{job}[{seconds}]: done",
}


def write(shape: str, rows: int, path: Path) -> None:
    random, row = np.random.default_rng(0), np.arange(rows)
    ticks = np.cumsum(random.integers(2, 9, rows))
    dates = pa.array(ticks + 1_700_000_000, pa.timestamp("s"))
    stream = pa.array([f"pump {k}" for k in range(100)]).take(row % 100)
    columns: dict[str, Any]
    if shape.startswith("stream"):
        columns = {"stream": stream, "time": ticks / 100}
    elif shape.startswith("ISO"):
        state = pa.array(["ON", "OFF"]).take(row // 100 % 2)
        columns = {"time": dates, "machine": stream, "state": state}
    elif shape.startswith("day"):
        watts = (row // 50 % 2 * 70 + random.random(rows)).round(1)
        columns = {"time": pc.strftime(dates, DAY_FIRST), "watts": watts}
    else:
        onsets = random.integers(2, 9, (TRIALS, TRIAL_ROWS)).cumsum(axis=1).ravel() / 10
        columns = {"trial": row // TRIAL_ROWS, "stream": stream.take(row % 3), "time": onsets}
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def measure(reader: str, shape: str, path: Path) -> None:
    """Print the seconds that passed, the CPU seconds, and the megabytes that the peak grew by."""
    ours = read_trials if "trials" in shape else read
    readers: dict[str, Callable[[Path], object]] = {
        "ltddm": lambda file: ours(file, threshold=30 if "watts" in shape else None),
        "pandas": lambda file: pd.read_csv(file, **SHAPES[shape]),
    }

    def peak() -> float:
        most = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return most / (1e6 if sys.platform == "darwin" else 1e3)

    with path.open() as file:  # a few rows first, so that neither is charged for its imports
        (head := path.with_name("head.csv")).write_text("".join(file.readlines(10**4)))
    readers[reader](head)
    before = np.array([time.perf_counter(), time.process_time(), peak()])
    readers[reader](path)
    print(*[time.perf_counter(), time.process_time(), peak()] - before)


def backlog(line: str, count: int = 300_000, chunk: int = 1 << 20) -> float:
    """The lines that a live log's reader takes in a CPU second."""
    times = pd.date_range("2025-01-01", periods=count, freq="s").to_pydatetime()
    states = ["on", "off"]
    content = "".join(
        line.format(job=k % 100, seconds=k, time=at, state=states[k // 100 % 2]) + "\n"
        for k, at in enumerate(times)
    ).encode()
    reader, began = LineReader(), time.process_time()
    logs = [reader.read(content[k : k + chunk])[0] for k in range(0, len(content), chunk)]
    assert sum(len(log.switches()) for log in logs) == count
    return count / (time.process_time() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5 * 10**6)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--part", nargs=4, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.part:
        task, shape, rows, path = arguments.part
        write(shape, int(rows), Path(path)) if task == "write" else measure(task, shape, Path(path))
        return

    def part(*given: object) -> list[float]:
        command = [sys.executable, __file__, "--part", *map(str, given)]
        return [float(word) for word in subprocess.check_output(command).split()]

    results = []
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "log.csv"
        for shape in SHAPES:
            size = TRIALS * TRIAL_ROWS if "trials" in shape else arguments.rows
            part("write", shape, size, file)
            ours, theirs = (
                np.min([part(reader, shape, size, file) for _ in range(arguments.repeats)], axis=0)
                for reader in ("ltddm", "pandas")
            )
            results.append([shape, size, *ours, *(ours / theirs)])
    columns = [
        "table",
        "rows",
        "seconds",
        "CPU",
        "MB",
        "time / pandas",
        "CPU / pandas",
        "MB / pandas",
    ]
    print(pd.DataFrame(results, columns=columns).round(2).to_string(index=False), end="\n\n")
    for name, line in LINES.items():
        print(f"{name}: {backlog(line):,.0f} lines a second")


if __name__ == "__main__":
    main()
