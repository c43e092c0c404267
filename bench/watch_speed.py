"""How fast `ltddm watch` reads a backlog, and how its cost grows with the number of streams.

The command runs whole, with its saves, but in this process: the start of Python is not counted.
"""

import contextlib
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from ltddm.cli import ltddm as commands
from report import Figure
from timing import best

LAYOUTS: dict[str, Callable[[pd.Series, pd.Series], pd.Series]] = {
    "CSV with Unix times": lambda job, at: job + "," + (at.astype("int64") / 1e6).astype(str),
    "CSV with ISO times": lambda job, at: at.astype(str) + "," + job,
    "JSON lines": lambda job, at: '{"job": "' + job + '", "time": "' + at.astype(str) + '"}',
    "syslog": lambda job, at: at.dt.strftime("%b %d %H:%M:%S") + " host " + job + "[71]: done",
}


def log(streams: int, events: int, layout: str) -> str:
    """Jobs with periods of 10 to 12 minutes and 1% of jitter, of which one in 100 stops halfway."""
    random = np.random.default_rng(0)
    beats = np.arange(events)[:, None] + random.normal(0, 0.01, (events, streams))
    seconds = (beats + random.random(streams)) * random.uniform(600, 720, streams)
    seconds[events // 2 :, ::100] = np.nan
    rows = pd.DataFrame({"job": np.tile(np.arange(streams), events), "at": seconds.ravel()})
    rows = rows.dropna().sort_values("at")
    at = pd.to_datetime(1.74e9 + rows["at"], unit="s").dt.round("ms").dt.as_unit("us")
    return "\n".join(LAYOUTS[layout]("job" + rows["job"].astype(str), at)) + "\n"


def seconds(text: str, rounds: int = 3) -> float:
    with tempfile.TemporaryDirectory() as folder, Path(os.devnull).open("w") as nowhere:
        (path := Path(folder, "log")).write_text(text)
        state = Path(folder, "state")

        def run() -> None:
            state.unlink(missing_ok=True)
            with (
                path.open() as source,
                patch.object(sys, "stdin", source),
                contextlib.redirect_stdout(nowhere),
                contextlib.redirect_stderr(nowhere),
            ):
                arguments = ["watch", "--clock", "log", "--state", str(state)]
                commands.main(arguments, standalone_mode=False)

        return best(run, rounds=rounds, clock=time.process_time)[0]


def watch() -> Iterator[Figure]:
    for layout in LAYOUTS:
        text = log(200, 2500, layout)
        rate = text.count("\n") / seconds(text)
        yield Figure(f"`watch` on a backlog of {layout}, lines a second", rate)
    few, many = (seconds(log(count, 20, "CSV with Unix times")) for count in (5000, 50_000))
    yield Figure("`watch` with 50,000 streams against 5,000, with saves", many / few)
