"""From files to Events."""

from typing import Any

from ltddm import io
from ltddm.data.events import Events
from ltddm.storage import StrPath


def read(path: StrPath, **options: Any) -> Events:
    """Read a table, music or a WFDB record, by the extension of its `path`.

    Obvious columns are found by themselves. Otherwise name `time`, `stream`, `until` or
    `duration`, and for samples their `value` with its `threshold`, or its `on` and `off` states.
    `step`, `start` and `end` set the clock. docs/files.md lists all the `options`.

    >>> _ = Path("jobs.csv").write_text("time,job\\n0,backup\\n60,backup\\n65,report\\n")
    >>> ltddm.read("jobs.csv")
    <Events: 3 events in 'backup', 'report', 66 steps of 1 from 0.0>
    """
    return Events.from_log(io.read_log(path, **options))


def read_trials(path: Any, trial: str | int = "trial", **options: Any) -> list[Events]:
    """Read the table at `path`, or a frame, as a list with an entry for each `trial`.

    `trial` names a column, and trials are in the order in which they first appear in it. All get
    the same streams and step. If their times overlap, each starts at 0 or at `start`. The
    `options` are those of `read`. Each has its value in that column as its `id`.

    >>> rows = pd.DataFrame({"trial": [1, 1, 2], "time": [3, 8, 4], "event": "press"})
    >>> ltddm.read_trials(rows)[0]
    <Events: 2 events in 'press', 9 steps of 1 from 0.0>
    """
    return Events.trials_of(io.read_log(path, trial=trial, **options))
