"""Time and memory to read a CSV, beside pandas, and the lines a second of a live log's backlog.

pandas only parses the cells and the times; ltddm also finds the columns and the step, checks
every row and builds the streams. Each reading is a process of its own, and the best counts.
Both use every core, so run this on an idle machine.
"""

import argparse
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
from report import duration, number, show, table
from timing import apart, cost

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
    "syslog of cron": "{time:%b %e %T} host CRON[{seconds}]: (root) CMD (/opt/job{job} --quiet)",
    "syslog of systemd": "{time:%b %e %T} host systemd[1]: {verb} job{job}.service - A job.",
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


def measure(reader: str, shape: str, path: Path) -> pd.Series:
    ours = read_trials if "trials" in shape else read
    readers: dict[str, Callable[[Path], object]] = {
        "ltddm": lambda file: ours(file, threshold=30 if "watts" in shape else None),
        "pandas": lambda file: pd.read_csv(file, **SHAPES[shape]),
    }
    with path.open() as file:  # a few rows first, so that neither is charged for its imports
        (head := path.with_name("head.csv")).write_text("".join(file.readlines(10**4)))
    readers[reader](head)
    return cost(lambda: readers[reader](path), 1)


def compare(shape: str, rows: int, repeats: int) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        write(shape, rows, path := Path(folder, "log.csv"))
        ours, theirs = (
            pd.DataFrame(apart(measure, reader, shape, path) for _ in range(repeats)).min()
            for reader in ("ltddm", "pandas")
        )
    return {
        "CSV": shape,
        "rows": f"{rows:,}",
        "CPU time": duration(ours["time"]),
        "memory": f"{ours['memory']:.0f} MB",
        "CPU time / pandas": f"{ours['time'] / theirs['time']:.2g}",
        "elapsed time / pandas": f"{ours['elapsed'] / theirs['elapsed']:.2g}",
        "memory / pandas": f"{ours['memory'] / theirs['memory']:.2g}",
    }


def backlog(line: str, count: int = 300_000, chunk: int = 1 << 20) -> float:
    """The lines that a live log's reader takes in a CPU second."""
    times = pd.date_range("2025-01-01", periods=count, freq="s").to_pydatetime()
    turns = [{"state": "on", "verb": "Starting"}, {"state": "off", "verb": "Finished"}]
    content = "".join(
        line.format(job=k % 100, seconds=k, time=at, **turns[k // 100 % 2]) + "\n"
        for k, at in enumerate(times)
    ).encode()
    reader, began = LineReader(), time.process_time()
    logs = [reader.read(content[k : k + chunk])[0] for k in range(0, len(content), chunk)]
    assert sum(len(log.switches()) for log in logs) == count
    return count / (time.process_time() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5 * 10**6)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    sizes = {shape: TRIALS * TRIAL_ROWS if "trials" in shape else options.rows for shape in SHAPES}
    show(table([compare(shape, rows, options.repeats) for shape, rows in sizes.items()]))
    show(
        table([{"lines": name, "a second": number(backlog(line))} for name, line in LINES.items()])
    )


if __name__ == "__main__":
    main()
