"""Time and memory to read a CSV of one million rows and of ten million, beside pandas.

pandas only parses the cells and the times; ltddm also finds the columns and the step, checks
every row and builds the streams. Each reading is a process of its own.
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

from ltddm.data.reading import read

DAY_FIRST = "%d/%m/%Y %H:%M:%S"
SHAPES: dict[str, dict[str, Any]] = {  # what pandas must be told
    "stream and seconds": {},
    "ISO time, stream and state": {"parse_dates": ["time"]},
    "day-first time and watts": {"parse_dates": ["time"], "date_format": DAY_FIRST},
}


def write(shape: str, rows: int, path: Path) -> None:
    random, row = np.random.default_rng(0), np.arange(rows)
    ticks = np.cumsum(random.integers(1, 9, rows))
    dates = pa.array(ticks + 1_700_000_000, pa.timestamp("s"))
    stream = pa.array([f"pump {k}" for k in range(100)]).take(row % 100)
    columns: dict[str, Any]
    if shape.startswith("stream"):
        columns = {"stream": stream, "time": ticks / 100}
    elif shape.startswith("ISO"):
        state = pa.array(["ON", "OFF"]).take(row // 100 % 2)
        columns = {"time": dates, "machine": stream, "state": state}
    else:
        watts = (row // 50 % 2 * 70 + random.random(rows)).round(1)
        columns = {"time": pc.strftime(dates, DAY_FIRST), "watts": watts}
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def measure(reader: str, shape: str, path: Path) -> None:
    """Print the CPU seconds, and the megabytes by which the peak of memory grew."""
    readers: dict[str, Callable[[], object]] = {
        "ltddm": lambda: read(path, threshold=30 if "watts" in shape else None),
        "pandas": lambda: pd.read_csv(path, **SHAPES[shape]),
    }

    def peak() -> float:
        most = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return most / (1e6 if sys.platform == "darwin" else 1e3)

    before, began = peak(), time.process_time()
    readers[reader]()
    print(time.process_time() - began, peak() - before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10**7)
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
            for size in (arguments.rows // 10, arguments.rows):
                part("write", shape, size, file)
                ours, theirs = (part(reader, shape, size, file) for reader in ("ltddm", "pandas"))
                results.append([shape, size, file.stat().st_size / 1e6, *ours, *theirs])
    columns = ["table", "rows", "file MB", "seconds", "MB", "pandas seconds", "pandas MB"]
    table = pd.DataFrame(results, columns=columns)
    print(table.round(1).to_string(index=False))
    growth = table.groupby("table")[["seconds", "MB"]].agg(lambda pair: pair.iloc[1] / pair.iloc[0])
    print(f"\nGrowth with ten times the rows:\n{growth.round(1)}")


if __name__ == "__main__":
    main()
